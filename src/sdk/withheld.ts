/**
 * Stands in for a result that the model may not see. It keeps the shape and the `type` tags, since Claude Code ignores a
 * replacement that its tool could not have given.
 */
export function withheld(result: unknown): unknown {
  return JSON.parse(JSON.stringify(result), (name, value) =>
    typeof value === 'string' && value !== '' && !/^(type|mode|status)$/.test(name) ? '[withheld]' : value,
  )
}
