// The parser's time grows with the square of how deeply substitutions are nested, so that is bounded beforehand.

const MAX_SUBSTITUTIONS = 16
/** A closing bracket that is escaped, or alone in quotes, closes nothing. Other quoting is not followed. */
const BRACKET = /\\[\s\S]|'[)}]+'|"[)}]+"|[$<>]\(|\$\{|[(){}]/g

export function nestsTooDeeply(script: string): boolean {
  const open: boolean[] = []
  let substitutions = 0
  for (const [bracket] of script.matchAll(BRACKET)) {
    if (bracket === ')' || bracket === '}') substitutions -= Number(open.pop() ?? false)
    else if (bracket === '(' || bracket === '{') open.push(false)
    else if (/^[$<>]/.test(bracket)) {
      open.push(true)
      if (++substitutions > MAX_SUBSTITUTIONS) return true
    }
  }
  return false
}
