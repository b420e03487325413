// Model APIs refuse a whole request over one tool whose argument is named like `page[size]`, `$top` or `Sent<`.
const MAX_LENGTH = 64
const SAFE = /^[\w.-]{1,64}$/
const COMPARISONS: Record<string, string> = { '<': 'lt', '>': 'gt', '<=': 'lte', '>=': 'gte', '!': 'not', '!=': 'not' }

export function isSafeArgumentName(name: string): boolean {
  return SAFE.test(name) && name !== '__proto__'
}

/** The name itself where it is safe and free, and otherwise the nearest one that is. */
export function safeArgumentName(name: string, isTaken: (name: string) => boolean): string {
  const words = name
    .replace(/[<>!]=?/g, (sign) => ` ${COMPARISONS[sign]} `)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .split(/[^A-Za-z0-9.-]+/)
  const stem = isSafeArgumentName(name) ? name : words.filter(Boolean).join('_') || 'argument'
  let safe = stem.slice(0, MAX_LENGTH)
  for (let count = 2; isTaken(safe); count++) safe = `${stem.slice(0, MAX_LENGTH - 1 - `${count}`.length)}_${count}`
  return safe
}
