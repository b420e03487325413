import type { Contract, ContractsSection } from '../config/reduction.ts'
import { compareNames, indexPatterns } from '../policy/patterns.ts'

export interface ToolRef {
  tool: string
  server?: string | undefined
  provider?: string | undefined
}

const GROUP_KEY = /^(server|provider):/

/** An exact name first, then the pattern with more literal characters, then the lower one. */
export function bySpecificity(a: string, b: string): number {
  const literals = (pattern: string): number => pattern.replaceAll('*', '').length
  return Number(a.includes('*')) - Number(b.includes('*')) || literals(b) - literals(a) || compareNames(a, b)
}

/**
 * Each field of a call's contract comes whole from the most specific key that has it.
 *
 * @example
 * ```ts
 * const contractFor = contractResolver({ 'mail.*': { keep: ['subject'] } })
 * contractFor({ tool: 'mail.send' }).keep // ['subject']
 * ```
 */
export function contractResolver(section: ContractsSection): (call: ToolRef) => Contract {
  const contracts = new Map(Object.entries(section))
  const byName = indexPatterns(contracts.keys(), (key) => (GROUP_KEY.test(key) ? [] : [key]))
  return ({ tool, server, provider }) => {
    const keys = [
      ...byName(tool).toSorted(bySpecificity),
      server && `server:${server}`,
      provider && `provider:${provider}`,
    ]
    return Object.assign({}, ...keys.reverse().map((key) => key && contracts.get(key)))
  }
}
