// Completes a notice for the remote authority with what only its session holds.
import type { Digest } from '../../core/crypto/hash.ts'
import { parseActionId } from '../../core/ids.ts'
import type { Session } from '../session/session.ts'
import type { Tenant } from '../tenant.ts'
import { type AuthorityNotice, type AuthorityRequest, questionId } from './notices.ts'
import type { RemoteSession } from './remote-session.ts'

/** Submits the action that a notice needs, where the authority does not have it yet. Safe to repeat. */
export async function prepareNotice(
  session: Session,
  remote: RemoteSession,
  tenant: Tenant,
  notice: AuthorityNotice,
): Promise<AuthorityRequest> {
  const { at } = notice
  if (notice.kind === 'close') return remote.id === undefined ? null : { close: remote.id }
  if (notice.kind === 'statement') {
    const { of, outcome, errorCode, record } = notice
    const { result_hash, error_code } = record === undefined ? {} : accountAt(session, record)
    return { statement: { ...of, outcome, resultHash: result_hash, errorCode: errorCode ?? error_code, at } }
  }

  const position = parseActionId(notice.action)?.position ?? 0
  const recorded = remote.recordedCall(position)
  const call = recorded && { ...recorded, kept: recorded.kept ?? {} }
  if (notice.kind === 'unattempted') {
    if (!call) return null
    const { action, decision } = await remote.ask(tenant, { id: questionId(notice.action, 0), call }, 'reporting')
    // A caller that stopped the call itself has its own word for why.
    const errorCode = accountAt(session, notice.record).error_code ?? notice.errorCode
    return { statement: { action, decision, outcome: 'NOT_ATTEMPTED', errorCode, at } }
  }

  const skipped = { outcome: 'SKIPPED', errorCode: 'declined', at } as const
  const votes = session.action(position)?.personal?.votes ?? []
  const vote = votes.at(-1)
  if (!call || vote?.decision !== 'decline') return { statement: { ...notice.of, ...skipped } }
  const asked = { id: questionId(notice.action, votes.length), call, answer: { to: notice.of.action, vote } }
  const { action, decision } = await remote.ask(tenant, asked, 'reporting')
  return { statement: { action, decision, ...skipped } }
}

/** Empty once the record's detail is erased. */
function accountAt({ journal }: Session, record: number): { result_hash?: Digest; error_code?: string } {
  return (journal.records(record, record + 1)[0]?.detail ?? {}) as { result_hash?: Digest; error_code?: string }
}
