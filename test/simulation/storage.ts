// An object's storage over real SQLite, so that the simulation runs the gateway's own SQL.
import { DatabaseSync } from 'node:sqlite'
import { deserialize, serialize } from 'node:v8'
import { Injected, type World } from './world.ts'

/** Outlives restarts. */
export class Disk {
  readonly db = new DatabaseSync(':memory:')
  readonly #statements = new Map<string, ReturnType<DatabaseSync['prepare']>>()

  constructor() {
    this.db.exec('CREATE TABLE kv (name TEXT PRIMARY KEY, value BLOB)')
  }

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

  get(name: string) {
    const [row] = this.query('SELECT value FROM kv WHERE name = ?', name)
    return row && deserialize(Buffer.from(row.value))
  }

  put(name: string, value: unknown) {
    if (value === undefined) this.query('DELETE FROM kv WHERE name = ?', name)
    else this.query('INSERT OR REPLACE INTO kv VALUES (?, ?)', name, serialize(value))
  }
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
        return { toArray: () => rows, rowsWritten }
      }),
    },
    kv: {
      get: guarded((name) => disk.get(name)),
      put: guarded((name, value) => disk.put(name, value)),
      delete: guarded((name) => disk.put(name, undefined)),
      list: guarded(({ prefix }) =>
        disk
          .query('SELECT name FROM kv WHERE name GLOB ? ORDER BY name', `${prefix}*`)
          .map(({ name }) => [name, disk.get(name)]),
      ),
    },
    transactionSync: guarded((work) => {
      disk.query('BEGIN')
      let isLost = false
      try {
        work()
        isLost = world.strikes('write lost')
      } catch (error) {
        disk.query('ROLLBACK')
        throw error
      }
      disk.query(isLost ? 'ROLLBACK' : 'COMMIT')
      if (isLost || world.strikes('write done but reported failed')) fail()
    }),
  }
}
