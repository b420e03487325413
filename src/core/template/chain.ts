import type { NamedTemplate } from '../config/template.ts'
import type { WholeTemplate } from '../wire/tenants.ts'

/** A template as the API gives it, as a list of all that a tenant inherits through it, the furthest first. */
export function chainOf(whole: (NamedTemplate & Partial<WholeTemplate>) | null | undefined): NamedTemplate[] {
  if (!whole) return []
  const { name: _name, version: _version, created_at: _createdAt, inherits = [], ...template } = whole
  return [...inherits, template]
}
