// An object's storage over real SQLite, so that the simulation runs the gateway's own SQL.
import { DatabaseSync } from 'node:sqlite'
import { Injected, type World } from './world.ts'

/** Outlives restarts. */
export class Disk {
  readonly db = new DatabaseSync(':memory:')
  readonly #statements = new Map<string, ReturnType<DatabaseSync['prepare']>>()
  /** Values are copied in and never changed, so a copy of the map is enough to roll back to. */
  values = new Map<string, unknown>()

  query(sql: string, ...values: any[]): any[] {
    if (sql.includes(';')) {
      this.db.exec(sql)
      return []
    }
    const statement = this.#statements.get(sql) ?? this.db.prepare(sql)
    this.#statements.set(sql, statement)
    const rows: any[] = statement.all(...values)
    // workerd hands blobs over as ArrayBuffers.
    for (const row of rows)
      for (const name in row) if (row[name] instanceof Uint8Array) row[name] = row[name].slice().buffer
    return rows
  }

  get(name: string): any {
    return copy(this.values.get(name))
  }

  put(name: string, value: unknown) {
    if (value === undefined) this.values.delete(name)
    else this.values.set(name, copy(value))
  }
}

/** As `structuredClone`, but several times as quick on plain data. A function stands for its RPC stub. */
export function copy<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map(copy) as T
  if (Object.getPrototypeOf(value) !== Object.prototype) return structuredClone(value)
  const copied = { ...value }
  for (const name in copied) copied[name] = copy(copied[name])
  return copied
}

/** One instance's view of its disk. `life.check` throws once the instance is gone, and `life.crash` ends it. */
export function storageOn(world: World, disk: Disk, life: { check(): void; crash(): void }): any {
  const guarded =
    (work: (...args: any[]) => unknown) =>
    (...args: any[]) => {
      life.check()
      return work(...args)
    }
  const fail = (): never => {
    if (world.chance(0.5)) life.crash()
    throw new Injected('write')
  }
  return {
    sql: {
      exec: guarded((sql, ...values) => {
        const rows = disk.query(sql, ...values)
        const rowsWritten = sql.startsWith('UPDATE') ? disk.query('SELECT changes() AS count')[0].count : undefined
        return { toArray: () => rows, one: () => rows[0], rowsWritten, [Symbol.iterator]: () => rows.values() }
      }),
    },
    kv: {
      get: guarded((name) => disk.get(name)),
      put: guarded((name, value) => disk.put(name, value)),
      delete: guarded((name) => disk.put(name, undefined)),
      list: guarded(({ prefix = '' } = {}) =>
        [...disk.values.keys()]
          .filter((name) => name.startsWith(prefix))
          .sort()
          .map((name) => [name, disk.get(name)]),
      ),
    },
    transactionSync: guarded((work) => {
      const before = new Map(disk.values)
      const rollBack = () => {
        disk.query('ROLLBACK TO work')
        disk.values = before
      }
      disk.query('SAVEPOINT work')
      let result: unknown
      let isLost = false
      try {
        result = work()
        isLost = world.strikes('write lost')
        if (isLost) rollBack()
      } catch (error) {
        rollBack()
        throw error
      } finally {
        disk.query('RELEASE work')
      }
      if (isLost || world.strikes('write done but reported failed')) fail()
      return result
    }),
  }
}
