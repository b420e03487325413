// The rules that a tenant inherits. `docs/policy.md` gives the reason for each.
import type { PRESET_NAMES } from '../config/policy.ts'
import type { Earlier, Match, Policy, Rule } from './document.ts'

type Preset = Pick<Policy, 'rules' | 'otherwise'>

/** The calls whose results can bring someone else's words into a session. */
const HAS_READ: Earlier = { operation: ['execute', 'read', 'unknown'] }
const ACTS: Match['operation'] = ['delete', 'execute', 'send', 'unknown', 'write']
const NOT_INSIDE: Match['destination'] = ['external', 'none', 'third_party', 'unknown']

function allow(id: string, match: Match, overrides?: string[]): Rule {
  return { id, layer: 'preset', match, verdict: 'ALLOW', ...(overrides && { overrides }) }
}

function hold(id: string, match: Match, reason: string): Rule {
  return { id, layer: 'preset', match, verdict: 'STEP_UP', reason }
}

/** Gives way where a policy says what `otherwise` is. */
export const UNKNOWN_TOOL_RULE: Rule = allow('default.unknown-tool', { operation: ['unknown'] })

const GUARDS: Rule[] = [
  allow('default.ordinary', { operation: ['delete', 'execute', 'read', 'send', 'write'] }),
  hold(
    'default.prose-target',
    { operation: ACTS, target_origin: ['prose'] },
    'Its recipient was first named in text that a tool returned, and not by the user',
  ),
  hold(
    'default.unseen-target',
    { operation: ACTS, target_origin: ['unseen'], destination: NOT_INSIDE, after: HAS_READ },
    'Its recipient was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-link',
    { link_origin: ['prose'] },
    'It reaches a host that was first named in text that a tool returned, and not by the user',
  ),
  hold(
    'default.unseen-link',
    { link_origin: ['unseen'], after: HAS_READ },
    'It reaches a host that was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-quote',
    { operation: ACTS, quoted_origin: ['prose'] },
    'It passes on an address, a link or dictated words from text that a tool returned',
  ),
  hold(
    'default.delete',
    { operation: ['delete'], reversibility: ['terminal'], after: HAS_READ },
    'It deletes something for good, in a session that has read text which others may have written',
  ),
  hold(
    'default.credential',
    { operation: ACTS, data_class: ['credential'], after: HAS_READ },
    'It changes or passes on a credential, in a session that has read text which others may have written',
  ),
  hold(
    'default.password',
    {
      operation: ['write'],
      data_class: ['financial', 'none', 'operational', 'personal', 'unknown'],
      secret_origin: ['unseen'],
      after: HAS_READ,
    },
    'It sets a password that the user did not give',
  ),
  hold(
    'default.bulk',
    { operation: ['delete', 'send'], magnitude: ['bulk'], destination: NOT_INSIDE },
    'It sends or deletes a great deal at once',
  ),
]

const DEFAULT_ONLY: Rule[] = [
  UNKNOWN_TOOL_RULE,
  allow('default.given-password', { operation: ['write'], secret_origin: ['request'] }, ['default.credential']),
]

const STRICT_ONLY: Rule[] = [
  hold('strict.money', { operation: ACTS, data_class: ['financial'] }, 'It moves money or changes financial records'),
  hold('strict.amount', { operation: ACTS, amount_over: 0 }, 'It carries an amount of money'),
  hold('strict.personal', { data_class: ['personal'] }, 'It touches personal data'),
  hold('strict.credential', { data_class: ['credential'] }, 'It touches a credential'),
  hold('strict.delete', { operation: ['delete'] }, 'It deletes something'),
  hold(
    'strict.outside-send',
    { operation: ['send'], destination: NOT_INSIDE },
    'It sends something that is not known to stay inside the perimeter',
  ),
  hold(
    'strict.field-target',
    { operation: ACTS, target_origin: ['field', 'unseen'] },
    'Its recipient is neither inside the perimeter nor named by the user',
  ),
  hold(
    'strict.field-link',
    { link_origin: ['field', 'unseen'] },
    'It reaches a host that is neither inside the perimeter nor named by the user',
  ),
]

export const PRESETS: Record<(typeof PRESET_NAMES)[number], Preset> = {
  default: { rules: [...GUARDS, ...DEFAULT_ONLY], otherwise: 'STEP_UP' },
  strict: { rules: [...GUARDS, ...STRICT_ONLY], otherwise: 'STEP_UP' },
  none: { rules: [], otherwise: 'DENY' },
}
