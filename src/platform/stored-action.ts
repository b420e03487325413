// An action in its row. Version 2 leaves out what the decision record in the same row says; version 1 was whole.
import type { DecisionEntry, RecordBody } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Action, Personal } from '../gate/action/action.ts'
import { MAX_DETAIL_MEMBER_CHARS } from '../gate/calls/decision.ts'

export type ActionRow = { action: string; bodies: string; details: string | null }

interface DecisionDetail {
  args_hash: Personal['argsHash']
  anchors?: Personal['anchors']
  call_id?: string
}

type Version1 = Omit<Action, 'v' | 'personal'> & {
  v: 1
  resolves?: string
  personal?: Personal & { note?: JsonObject }
}

/** `JSON.stringify` leaves out what is undefined. */
const IN_DECISION = {
  id: undefined,
  position: undefined,
  createdAt: undefined,
  door: undefined,
  mode: undefined,
  tool: undefined,
  definition: undefined,
  approvalOf: undefined,
  policy: undefined,
  classification: undefined,
  origin: undefined,
  verdict: undefined,
  effect: undefined,
  rule: undefined,
} satisfies { [Name in keyof Action]?: undefined }

export function packAction(action: Action): string {
  const { personal } = action
  const isInDetail = JSON.stringify(personal?.anchors ?? null).length <= MAX_DETAIL_MEMBER_CHARS
  const anchors = isInDetail ? undefined : personal?.anchors
  const own = personal && { ...personal, argsHash: undefined, callId: undefined, anchors }
  return JSON.stringify({ ...action, ...IN_DECISION, personal: own })
}

export function unpackAction({ action, bodies, details }: ActionRow): Action {
  const stored: Action | Version1 = JSON.parse(action)
  if (stored.v === 1) return fromVersion1(stored)
  const decision: RecordBody<DecisionEntry> = JSON.parse(bodies.split('\n', 1)[0] ?? '')
  const { position, door, mode, definition, policy, classification, verdict, effect, rule, inputs } = decision
  const detail: DecisionDetail | undefined = JSON.parse(details ?? '[]')[0]
  const repeated = detail && { argsHash: detail.args_hash, anchors: detail.anchors, callId: detail.call_id }
  return {
    ...stored,
    ...{ position, door, mode, definition, policy, classification, verdict, effect, rule },
    id: decision.action,
    createdAt: Date.parse(decision.at),
    tool: inputs.tool,
    origin: inputs.origin,
    approvalOf: decision.resolves,
    personal: stored.personal && { ...repeated, ...stored.personal },
  }
}

function fromVersion1({ resolves, personal, ...action }: Version1): Action {
  const { note, ...kept } = personal ?? {}
  return {
    ...action,
    v: 2,
    approvalOf: resolves,
    isCountedAtRelease: action.releasedAt === undefined ? undefined : true,
    personal: personal && { ...(kept as Personal), metadata: note },
  }
}
