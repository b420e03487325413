// A file's sections as one list of entries, so that every section is inherited, replaced and locked in the same way.
import { webhookAddress } from '../config/webhooks.ts'
import { formatPath } from '../errors.ts'
import type { JsonObject } from '../json/value.ts'

const MAPS = ['upstreams', 'catalogue', 'contracts'] as const

/** What an entry of each list is known by. One that is known by nothing cannot be replaced. */
const LISTS = {
  tests: ({ name }: JsonObject): unknown => name,
  redact: (): unknown => undefined,
  budgets: ({ id }: JsonObject): unknown => id,
  webhooks: (webhook: JsonObject): unknown => webhookAddress(webhook as Parameters<typeof webhookAddress>[0]),
}

export type Section = (typeof MAPS)[number] | keyof typeof LISTS
export type Sections = Partial<Record<Section, unknown>>

export interface Entry {
  section: Section
  /** Its name or index where it was written. */
  key: string | number
  /** The template that it was written in. Absent for the tenant's own. */
  ref?: string
  locked: boolean
  body: JsonObject
}

const SECTIONS = [...MAPS, ...Object.keys(LISTS)] as Section[]

export function pathOf({ section, key }: Entry): string {
  return formatPath([section, key])
}

export function isWithin(path: string, parent: string): boolean {
  return path.startsWith(parent) && /^([.[]|$)/.test(path.slice(parent.length))
}

/** What `byPath` has for this path or for one that holds it. */
export function enclosing<Item>(
  byPath: ReadonlyMap<string, Item>,
  path: string,
): [path: string, item: Item] | undefined {
  for (const { index } of path.matchAll(/[.[]|$/g)) {
    const item = byPath.get(path.slice(0, index))
    if (item !== undefined) return [path.slice(0, index), item]
  }
  return undefined
}

export function entriesOf(file: Sections, ref?: string): Entry[] {
  return SECTIONS.flatMap((section) =>
    Object.entries((file[section] ?? {}) as Record<string, JsonObject>).map(([name, written]): Entry => {
      const key = section in LISTS ? Number(name) : name
      if (section === 'catalogue' || section === 'contracts') return { section, key, ref, locked: false, body: written }
      const { locked, ...body } = written
      return { section, key, ref, locked: locked === true, body }
    }),
  )
}

/** Equal for an entry and one that would replace it. */
export function identityOf({ section, key, body }: Entry): string | undefined {
  const name = section in LISTS ? LISTS[section as keyof typeof LISTS](body) : key
  return name === undefined ? undefined : `${section} ${name}`
}

/** The sections that these entries make, and each entry by its path in them. */
export function sectionsOf(entries: Entry[]): { sections: Sections; byPath: Map<string, Entry> } {
  const sections: Sections = {}
  const byPath = new Map<string, Entry>()
  for (const section of SECTIONS) {
    const own = entries.filter((entry) => entry.section === section)
    if (own.length === 0) continue
    const isList = section in LISTS
    sections[section] = isList ? own.map(({ body }) => body) : Object.fromEntries(own.map((one) => [one.key, one.body]))
    for (const [at, entry] of own.entries()) byPath.set(formatPath([section, isList ? at : entry.key]), entry)
  }
  return { sections, byPath }
}
