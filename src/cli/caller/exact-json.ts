/** Node has these since version 21, and TypeScript's es2024 library does not. */
const json = JSON as unknown as {
  parse(text: string, reviver: (name: string, value: unknown, context: { source?: string }) => unknown): unknown
  rawJSON(text: string): object
}

/** A double keeps every number of fewer digits. */
const LONG_NUMBER = /[\d.]{16}/

/** `JSON.parse`, but a number that a double would round is kept so that `JSON.stringify` writes the same digits. */
export function parseExactly(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text)
  return json.parse(text, (_, value, { source = '' }) =>
    typeof value === 'number' && LONG_NUMBER.test(source) && `${value}` !== source ? json.rawJSON(source) : value,
  )
}
