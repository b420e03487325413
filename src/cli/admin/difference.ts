import type { Change } from '../../core/config/difference.ts'
import { yamlLines } from '../source-file.ts'

const MAX_INLINE_LENGTH = 80

function side(mark: string, field: string, value: unknown): string[] {
  if (value === undefined) return []
  const inline = JSON.stringify(value)
  if (inline.length <= MAX_INLINE_LENGTH || typeof value !== 'object') return [`${mark} ${field}: ${inline}`]
  return [`${mark} ${field}:`, ...yamlLines(value).map((line) => `${mark}   ${line}`)]
}

export function changeLines(changes: Change[]): string[] {
  return changes.flatMap(({ path, id, before, after }) => {
    const field = id === undefined ? path : `${path} (in ${id})`
    return [...side('-', field, before), ...side('+', field, after)]
  })
}
