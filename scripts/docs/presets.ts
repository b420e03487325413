// The page of the presets' rules, in the words that a held call is given.
import type { Rule } from '../../src/core/policy/document.ts'
import { presetNamed } from '../../src/core/policy/presets.ts'
import { ENGINES, NEWEST_ENGINE } from '../../src/core/policy/vocabulary.ts'
import { code, page, sentence, table } from './markdown.ts'

export const PRESETS_PAGE = 'presets.md'

const rulesOf = (preset: string): Rule[] => presetNamed(preset, NEWEST_ENGINE)?.rules ?? []

function ruleTable(rules: Rule[]): string {
  const rows = rules.map(({ id, verdict, reason, match, overrides }) => [
    code(id),
    code(verdict.toLowerCase()),
    reason ? sentence(reason) : '',
    Object.entries({ ...match, ...(overrides && { overrides }) })
      .map(([name, value]) => `${code(name)}: ${[value].flat().map(conditionOf).join(', ')}`)
      .join('; '),
  ])
  return table(['Rule', 'Verdict', 'Reason', 'Match'], rows)
}

const conditionOf = (value: unknown): string => (typeof value === 'object' ? code(JSON.stringify(value)) : `${value}`)

export function presetsPage(): string {
  const versions = ENGINES.toReversed().flatMap((version) => {
    const [usual, strict] = [rulesOf(`default@${version}`), rulesOf(`strict@${version}`)]
    const without = (rules: Rule[], others: Rule[]): Rule[] => rules.filter((rule) => !others.includes(rule))
    const dropped = without(usual, strict).map(({ id }) => code(id))
    return [
      `## ${code(`default@${version}`)}`,
      ruleTable(usual),
      `## ${code(`strict@${version}`)}`,
      `It has the rules of ${code(`default@${version}`)} without ${dropped.join(' and ')}, and these:`,
      ruleTable(without(strict, usual)),
    ]
  })
  return page('Presets', 'the rules in `src/core/policy/presets.ts`', [
    `A policy starts from a preset, which \`policy.extends\` names. A new tenant gets version ${NEWEST_ENGINE}, and a stored one\n` +
      'keeps its version until its file names another. `default` and `strict` hold a call that no rule matches. `none` has no\n' +
      'rules, and denies it. [How the default policy decides](../default-policy.md) explains origins and findings.',
    ...versions,
  ])
}
