// The one Directory: which tenant has each slug, and the operator's templates.

import type { NamedTemplate, TemplateBody } from '../core/config/template.ts'
import { fromUtf8, utf8 } from '../core/crypto/bytes.ts'
import { canonicalize } from '../core/crypto/jcs.ts'
import { isoTime } from '../core/duration.ts'
import { JURISDICTIONS, type Jurisdiction, newTenantId } from '../core/jurisdiction.ts'
import { templateRef } from '../core/policy/expand.ts'
import type { Page } from '../core/wire/common.ts'
import type { TemplateVersion, TenantView, WholeTemplate } from '../core/wire/tenants.ts'
import type { Env } from '../platform/env.ts'
import { type Remote, remote } from '../platform/rpc.ts'
import { BLOBS_TABLE, Blobs, migrate } from '../platform/sql.ts'

interface PageRequest {
  limit: number
  cursor?: string
}

const MIGRATIONS = [
  `CREATE TABLE tenants (slug TEXT PRIMARY KEY, id TEXT NOT NULL, created_at TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE templates (
     name TEXT, version INTEGER, ref TEXT NOT NULL, created_at TEXT NOT NULL, PRIMARY KEY (name, version)
   ) WITHOUT ROWID;
   ${BLOBS_TABLE}`,
]

/** Release 1 stored only a template's policy, under its ref. */
const sectionsBlob = (ref: string): string => `${ref}/sections`
const SIGN_OUTS = 'sign-outs'

/** The operator's console visits that were ended, with when each would have lapsed. */
interface SignOuts {
  v: 1
  visits: [id: string, expiresAt: number][]
}

/** `rows` holds one more than `limit` where there is a next page. */
function page<Row>(rows: Row[], limit: number, cursorOf: (row: Row) => string): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return { data: rows.slice(0, limit), next_cursor: last === undefined ? null : cursorOf(last) }
}

export class DirectoryService {
  readonly #storage: DurableObjectStorage
  readonly #blobs: Blobs

  constructor(storage: DurableObjectStorage) {
    migrate(storage, MIGRATIONS)
    this.#storage = storage
    this.#blobs = new Blobs(storage.sql)
  }

  find(slug: string): TenantView | null {
    return this.#storage.sql.exec<TenantView>('SELECT * FROM tenants WHERE slug = ?', slug).toArray()[0] ?? null
  }

  /** The id that has this slug, which is new unless a racing or unfinished creation got there first. */
  claim(slug: string, jurisdiction?: Jurisdiction): string {
    const query = 'INSERT INTO tenants VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET id = id RETURNING id'
    return this.#storage.sql.exec<{ id: string }>(query, slug, newTenantId(jurisdiction), isoTime(Date.now())).one().id
  }

  release(slug: string, id: string): void {
    this.#storage.sql.exec('DELETE FROM tenants WHERE slug = ? AND id = ?', slug, id)
  }

  tenants({ limit, cursor = '', search = '' }: PageRequest & { search?: string }): Page<TenantView> {
    const query = 'SELECT * FROM tenants WHERE slug > ? AND instr(slug, ?) ORDER BY slug LIMIT ?'
    const rows = this.#storage.sql.exec<TenantView>(query, cursor, search.toLowerCase(), limit + 1).toArray()
    return page(rows, limit, ({ slug }) => slug)
  }

  /** Those that hold a tenant. */
  jurisdictions(): Jurisdiction[] {
    const query = 'SELECT 1 FROM tenants WHERE id GLOB ? LIMIT 1'
    return JURISDICTIONS.filter((one) => this.#storage.sql.exec(query, `ten_${one}_*`).toArray().length > 0)
  }

  /** A version is never changed. Adding what the latest already says gives that one, so a retry is safe. */
  addTemplate(name: string, body: TemplateBody): TemplateVersion {
    const query = 'SELECT * FROM templates WHERE name = ? ORDER BY version DESC LIMIT 1'
    const [latest] = this.#storage.sql.exec<TemplateVersion>(query, name).toArray()
    if (latest && canonicalize(this.#bodyOf(latest.ref)) === canonicalize(body)) return latest
    const version = (latest?.version ?? 0) + 1
    const added = { name, version, ref: `${name}@${version}`, created_at: isoTime(Date.now()) }
    const { policy, ...sections } = body
    this.#storage.transactionSync(() => {
      this.#storage.sql.exec('INSERT INTO templates VALUES (?, ?, ?, ?)', name, version, added.ref, added.created_at)
      this.#blobs.put(added.ref, utf8(JSON.stringify(policy)))
      this.#blobs.put(sectionsBlob(added.ref), utf8(JSON.stringify({ v: 1, sections })))
    })
    return added
  }

  template(name: string, version: number): WholeTemplate | null {
    const query = 'SELECT * FROM templates WHERE name = ? AND version = ?'
    const [found] = this.#storage.sql.exec<TemplateVersion>(query, name, version).toArray()
    if (!found) return null
    const body = this.#bodyOf(found.ref)
    const inherits = this.#parentsOf(body)
    return { ...found, ...body, ...(inherits.length > 0 && { inherits }) }
  }

  templates({ limit, cursor = '' }: PageRequest): Page<TemplateVersion> {
    const [name = '', version] = cursor.split('@')
    const query = 'SELECT * FROM templates WHERE (name, version) > (?, ?) ORDER BY name, version LIMIT ?'
    const rows = this.#storage.sql.exec<TemplateVersion>(query, name, Number(version) || 0, limit + 1).toArray()
    return page(rows, limit, ({ ref }) => ref)
  }

  endVisit(id: string, expiresAt: number): void {
    const others = this.#endedVisits().filter(([other, until]) => other !== id && until > Date.now())
    this.#storage.kv.put<SignOuts>(SIGN_OUTS, { v: 1, visits: [...others, [id, expiresAt]] })
  }

  isVisitEnded(id: string): boolean {
    return this.#endedVisits().some(([ended]) => ended === id)
  }

  #endedVisits(): SignOuts['visits'] {
    return this.#storage.kv.get<SignOuts>(SIGN_OUTS)?.visits ?? []
  }

  #bodyOf(ref: string): TemplateBody {
    const [policy, rest] = [this.#blobs.get(ref), this.#blobs.get(sectionsBlob(ref))]
    return {
      ...(rest && JSON.parse(fromUtf8(rest)).sections),
      policy: JSON.parse(fromUtf8(policy ?? new Uint8Array())),
    }
  }

  /** A template can extend only one that was stored before it, so this ends. */
  #parentsOf({ policy: { extends: ref = '' } }: TemplateBody): NamedTemplate[] {
    if (templateRef(ref) === null) return []
    const parent = this.#bodyOf(ref)
    return [...this.#parentsOf(parent), { ref, ...parent }]
  }
}

export function directoryObject(env: Env): Remote<DirectoryService> {
  return remote<DirectoryService, null>(env.DIRECTORY, 'directory', null)
}
