import type { ActionView } from '../core/wire/action.ts'

/** Why there is no result to give, as a stable code and as words that a model can act on. */
export function explain(action: ActionView): { code: string; reason: string } {
  const { id, status, reason, refusal, failure, suggested_args: suggested } = action
  if (status === 'pending_approval' || status === 'approved') {
    const next = `Tell the user. Once it is approved, ${action.mode === 'caller' ? 'repeat the call' : 'it runs by itself'}.`
    return { code: 'approval_pending', reason: `The call has not run: it awaits approval as ${id}. ${reason} ${next}` }
  }
  if (refusal) {
    const next = suggested ? ` Call again with these arguments: ${JSON.stringify(suggested)}` : ''
    const why = refusal.by === 'caller' ? 'The application withdrew it.' : reason
    return { code: refusal.code, reason: `The call did not run. ${why}${next}` }
  }
  const code = status === 'running' ? 'already_running' : 'already_ran'
  const said = failure?.message ? `: ${failure.message}` : ''
  return { code, reason: `The call was made as ${id}, and its status is ${status}${said}. Check before repeating it.` }
}
