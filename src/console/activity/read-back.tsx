// What reading a call's effect back has shown.
import type { ReadBackReport } from '../../core/evidence/record.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { several } from '../ui/format.ts'
import { Notice, type Tone } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'

export const READ_BACK_WORDS = {
  pending: { tone: 'info', text: 'The gateway is reading this call’s effect back' },
  verified: { tone: 'good', text: 'A read-back confirmed that the call took effect' },
  mismatch: { tone: 'bad', text: 'A read-back did not find the effect that the call should have had' },
  unverifiable: { tone: 'warn', text: 'The call’s effect could not be read back' },
} as const satisfies Record<ReadBackReport['verdict'] | 'pending', { tone: Tone; text: string }>

const CAUSES: Record<string, string> = {
  absent: 'The system said that there is no such thing.',
  unexpected_answer: 'Its answer was not the one that the contract expects.',
  args_failed: 'The contract’s arguments could not be worked out, as happens where they need a result that was lost.',
  expect_failed: 'The contract’s expectation failed on the answer, and gave neither true nor false.',
  invalid_arguments: 'The contract’s arguments do not fit that tool.',
  not_a_read: 'That call is not classified as a read, so it was not sent.',
  locked_rule: 'A locked rule does not allow that read.',
  stopped: 'A stop was in place until the time for it ran out.',
  erased: 'The call was erased first.',
  contract_removed: 'The contract no longer names a read.',
  tool_unknown: 'No upstream has that tool.',
  tool_changed: 'That tool’s definition has changed, and has not been accepted.',
  tool_not_connected: 'The principal’s account is not connected.',
}

export function ReadBackNotice({ readBack }: { readBack: ActionView['read_back'] }): Html | null {
  if (!readBack) return null
  const { verdict, tool, attempts, cause } = readBack
  const { tone, text } = READ_BACK_WORDS[verdict]
  return (
    <Notice tone={tone}>
      <strong>{text}.</strong> {several(attempts, 'attempt')} with <Code>{tool}</Code>. {cause && CAUSES[cause]}{' '}
      {cause && <Code>{cause}</Code>}
      {verdict === 'mismatch' && <p>Look in the tool’s own system before anyone repeats the call.</p>}
    </Notice>
  )
}
