// What a reader must know first of a call that went wrong: why, and what to do.
import { RAN } from '../../core/evidence/ruling.ts'
import { Notice, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { ReadBackNotice } from './read-back.tsx'
import type { DescribedAction } from './records.ts'

/** By the failure's code. A tool's own message is raw data, which only the agent is given. */
const CAUSES: Record<string, string> = {
  upstream_timeout: 'The tool’s server did not answer in time.',
  upstream_unreachable: 'The connection to the tool’s server failed or was lost.',
  upstream_malformed: 'The tool’s server gave an answer that could not be read.',
  result_too_large: 'The tool’s answer was too large to read.',
  redirect_refused: 'The tool’s server answered with a redirect, which the gateway does not follow.',
  egress_refused: 'The server’s address is one that the gateway may not reach.',
  credential_missing: 'A secret that the tool needs has not been set.',
  credential_unavailable: 'No token for the tool could be had.',
  tool_error: 'The tool reported an error.',
  mcp_error: 'The tool’s server refused the request.',
  input_required: 'The tool asked a question that the agent did not answer.',
  interrupted: 'The gateway restarted while the call was under way.',
  deadline_passed: 'Nothing was heard of the call by its deadline.',
}

function causeOf({ failure, mode }: DescribedAction): string {
  const { code = '' } = failure ?? {}
  if (mode === 'caller')
    return code === 'deadline_passed' ? 'Its caller never reported how it ended.' : 'Its caller said so.'
  if (code.startsWith('http_')) return `The tool’s server answered with HTTP ${code.slice('http_'.length)}.`
  return CAUSES[code] ?? (failure ? '' : 'The cause is no longer on record.')
}

function Failure({ action }: { action: DescribedAction }): Html | null {
  const { id, status, failure, refusal, reason, approval, amendments } = action
  if (status !== 'failed' && status !== 'unknown') return null
  const cause = (
    <>
      {(failure || !refusal) && causeOf(action)} {failure && <Code>{failure.code}</Code>}
    </>
  )
  const again = `the agent must make a new call${approval ? ', which needs a new approval' : ''}`
  if (status === 'failed') {
    return (
      <Notice tone="warn">
        <strong>{refusal ? 'This call could not be sent.' : 'This call failed.'}</strong> {cause}
        <p>
          {refusal ? <Text>{reason}</Text> : 'Only the agent was given the error’s text.'} The gateway does not try
          again: once the cause is mended, {again}.
        </p>
      </Notice>
    )
  }
  const settled = amendments?.findLast(({ outcome }) => outcome !== 'ABANDONED' && outcome !== 'ESCALATED')
  if (settled) {
    return (
      <Notice tone="info">
        <strong>This call ended with its outcome unknown.</strong> {cause} It was later{' '}
        {settled.read_back ? 'read back' : 'reported'} as <Code>{settled.outcome}</Code>.
      </Notice>
    )
  }
  return (
    <Notice tone="warn">
      <strong>Nobody knows whether this call took effect.</strong> {cause}
      <p>
        It will not be sent again. Look in the tool’s own system before anyone repeats it, and have the agent or your
        platform report what you find to <Code>{`POST /v1/actions/${id}/result`}</Code>.
      </p>
    </Notice>
  )
}

export const RAN_ANYWAY_ADVICE =
  'The gateway cannot stop a caller that holds a tool’s credentials. Check what took effect, and stop the agent if you do not trust it.'

export function EndingNotices({ action }: { action: DescribedAction }): Html {
  const report = action.executed_against_verdict && action.amendments?.find(({ outcome }) => RAN.includes(outcome))
  return (
    <>
      {report && (
        <Notice tone="bad">
          <strong>The caller reports that it ran this call, which was not allowed.</strong> It reported{' '}
          <Code>{report.outcome}</Code> on <Time at={report.at} />. {RAN_ANYWAY_ADVICE}
        </Notice>
      )}
      <Failure action={action} />
      <ReadBackNotice readBack={action.read_back} />
    </>
  )
}
