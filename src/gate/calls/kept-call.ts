// What a tenant has chosen to keep of a call that was held or refused. It rests sealed in that record's detail, so it
// is erased with the detail, and whatever reads details without the tenant's key learns nothing from it.
import { base64 } from '@scure/base'
import { utf8 } from '../../core/crypto/bytes.ts'
import { seal, unseal } from '../../core/crypto/seal.ts'
import type { Entry, RecordDetail } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { ORIGINS } from '../../core/policy/vocabulary.ts'
import type { KeptCall } from '../../core/wire/action.ts'
import type { Action } from '../action/action.ts'
import { REFUSING } from '../action/denials.ts'
import type { Transition } from '../action/events.ts'
import type { Session } from '../session/session.ts'
import type { Call } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { typedAnchorsOf } from './held-anchors.ts'

export const MAX_KEPT_ARGS_BYTES: number = 32 * 1024
export const MAX_KEPT_ANCHORS = 20

const placeOf = (action: string): string => `kept-call|${action}`

function holdsOrRefuses(entry: Entry): boolean {
  return entry.type === 'hold' || (entry.type === 'outcome' && Object.values(REFUSING).includes(entry.status))
}

/** Only inside the transaction that writes `change`, since it notes the position that the record will take. */
export function keepingCall(session: Session, tenant: Tenant, change: Transition, call: Call): Transition {
  const keeps = tenant.config.retention.held_or_refused
  const { action, records } = change
  const { personal } = action
  if (!keeps || keeps === 'nothing' || !personal || personal.keptAt !== undefined) return change
  const index = records.findIndex(({ entry }) => holdsOrRefuses(entry))
  const record = records[index]
  if (!record) return change

  const anchors = (typedAnchorsOf(session, tenant, call) ?? [])
    // Some words of an argument's text, or a password, are no target.
    .filter(({ type }) => type !== 'phrase' && type !== 'secret')
    .sort((a, b) => ORIGINS.indexOf(b.origin) - ORIGINS.indexOf(a.origin))
  const kept: KeptCall = {
    anchors: anchors.slice(0, MAX_KEPT_ANCHORS).map(({ type, ...anchor }) => anchor),
    more_anchors: anchors.length > MAX_KEPT_ANCHORS || undefined,
    ...(keeps === 'arguments' && argsThatFit(call.args)),
  }
  const sealed = base64.encode(seal(tenant.vaultKey, JSON.stringify({ v: 1, ...kept }), placeOf(action.id)))
  return {
    ...change,
    action: { ...action, personal: { ...personal, keptAt: session.journal.head.next + index } },
    records: records.with(index, { ...record, detail: { ...record.detail, sealed_call: sealed } }),
  }
}

/** The longest go first, so that padding one argument does not cost the others. */
function argsThatFit(args: JsonObject): Pick<KeptCall, 'args' | 'args_left_out'> {
  const sized = Object.entries(args).map((member) => ({ member, bytes: utf8(JSON.stringify(member)).length }))
  let total = 0
  const fitting = new Set(
    sized
      .toSorted((a, b) => a.bytes - b.bytes)
      .filter(({ bytes }) => {
        total += bytes
        return total <= MAX_KEPT_ARGS_BYTES
      }),
  )
  return {
    args: Object.fromEntries(sized.flatMap((one) => (fitting.has(one) ? [one.member] : []))),
    args_left_out: sized.length - fitting.size || undefined,
  }
}

/** `detail` is that of one of the action's records. */
export function keptIn(tenant: Tenant, action: string, detail?: RecordDetail | null): KeptCall | undefined {
  if (typeof detail?.sealed_call !== 'string') return undefined
  const { v, ...kept } = JSON.parse(unseal(tenant.vaultKey, base64.decode(detail.sealed_call), placeOf(action)))
  return kept
}

export function keptCallOf({ journal }: Session, tenant: Tenant, { id, personal }: Action): KeptCall | undefined {
  const position = personal?.keptAt
  return position === undefined ? undefined : keptIn(tenant, id, journal.records(position, position + 1)[0]?.detail)
}
