import type { PerimeterSection } from '../config/reduction.ts'
import type { JsonObject } from '../json/value.ts'
import { asciiDomain } from './anchors.ts'

const MAX_DOMAIN_LENGTH = 253

/** Sets of lower-case ASCII domains. No set means that no perimeter is known. */
export type Perimeter = readonly ReadonlySet<string>[]

export function perimeterOf(domains: readonly string[] = []): Perimeter {
  const names = domains.flatMap((domain) => asciiDomain(domain.replace(/^@/, '')) ?? [])
  return names.length > 0 ? [new Set(names)] : []
}

/** A principal who has one of the labels in `by_label` has that label's domains in place of the tenant's. */
export function perimeterFinder({ domains, by_label = {} }: PerimeterSection): (labels?: JsonObject) => Perimeter {
  const tenant = perimeterOf(domains)
  const labelled = Object.entries(by_label).map(([label, values]) => ({
    label,
    perimeters: new Map(Object.entries(values).map(([value, names]) => [value, perimeterOf(names)])),
  }))
  return (labels = {}) => {
    const held = labelled.filter(({ label }) => Object.hasOwn(labels, label))
    if (held.length === 0) return tenant
    return held.flatMap(({ label, perimeters }) =>
      [labels[label]].flat().flatMap((value) => perimeters.get(String(value)) ?? []),
    )
  }
}

/** Whether an address or a host is at one of the perimeter's domains, or under one. */
export function isInside(perimeter: Perimeter, { type, value }: { type: string; value: string }): boolean {
  if (type !== 'email' && type !== 'host') return false
  const at = value.lastIndexOf('@')
  // A mail server may pass `omar%quay.test@` or `"omar@quay.test"@` on to the domain in the local part.
  if (/[@%!]/.test(value.slice(0, Math.max(at, 0)))) return false
  const domain = value.slice(at + 1)
  const labels = domain.length > MAX_DOMAIN_LENGTH ? [] : domain.split('.')
  return labels.some((_, from) => perimeter.some((domains) => domains.has(labels.slice(from).join('.'))))
}
