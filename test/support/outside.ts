import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** Third parties' vectors and data are not part of the project. Tests that read them skip where they are absent. */
export const OUTSIDE = process.env.EGRET_OUTSIDE_DATA ?? join(import.meta.dirname, '../../../shared')
export const hasOutside = existsSync(join(OUTSIDE, 'vectors'))

export const readOutside = (path: string) => readFileSync(join(OUTSIDE, path), 'utf8')

/** A file of `{name, input, expected}` cases; empty where the folder is absent. */
export const outsideCases = (path: string): any[] => (hasOutside ? JSON.parse(readOutside(path)) : [])

/** Rebuilds the values that the vector files tag because JSON cannot hold them. */
export function untag(value: any): any {
  if (Array.isArray(value)) return value.map(untag)
  if (value === null || typeof value !== 'object') return value
  if ('$undefined' in value) return undefined
  if ('$number' in value) return Number(value.$number)
  if ('$bigint' in value) return BigInt(value.$bigint)
  if ('$date' in value) return new Date(value.$date)
  if ('$set' in value) return new Set(untag(value.$set))
  if ('$map' in value) return new Map(untag(value.$map))
  if ('$utf16' in value) return String.fromCharCode(...value.$utf16)
  if ('$repeat' in value) return value.$repeat.repeat(value.times)
  if ('$concat' in value) {
    const parts = untag(value.$concat)
    return Array.isArray(parts[0]) ? parts.flat() : parts.join('')
  }
  if ('$list' in value) {
    const template = JSON.stringify(value.$list)
    return Array.from({ length: value.times }, (_, i) => untag(JSON.parse(template.replaceAll('{i}', String(i)))))
  }
  if ('$nest' in value) {
    let nested = untag(value.$nest)
    for (let i = 0; i < value.times; i++) nested = { [value.key]: nested }
    return nested
  }
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, untag(member)]))
}
