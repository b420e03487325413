// An action in its row. Version 2 leaves out what the decision record in the same row says; version 1 was whole.
// What may name a person is sealed, inside `personal`, so that it goes with that member.
import type { DecisionEntry, RecordBody, RecordDetail } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { ApprovalTerms } from '../core/policy/advice.ts'
import type { Action, Personal } from '../gate/action/action.ts'
import { MAX_DETAIL_MEMBER_CHARS } from '../gate/calls/decision.ts'
import { unpackDetails } from './stored-details.ts'
import type { Vault } from './vault.ts'

export type ActionRow = { action: string; bodies: string; details: string | null }

interface DecisionDetail {
  args_hash: Personal['argsHash']
  anchors?: Personal['anchors']
  call_id?: string
  note?: JsonObject
}

type Version2 = Omit<Action, 'personal'> & { personal?: Personal & { sealed?: string } }
type Sealed = Partial<Personal> & { terms?: ApprovalTerms }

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

const placeOf = (id: string): string => `personal|${id}`

/** An empty list of approvers names nobody, where an absent one would let anybody answer. */
function withoutNames(terms: ApprovalTerms): ApprovalTerms {
  return { ...terms, requirements: terms.requirements.map((one) => ({ ...one, approvers: one.approvers && [] })) }
}

export class ActionPacker {
  readonly #vault: Vault
  /** Metadata that is sealed in its decision's detail, and so needs no seal of its own. */
  readonly #inDetail = new WeakSet<object>()

  constructor(vault: Vault) {
    this.#vault = vault
  }

  /** Call with a new action's decision's detail, before packing the action. */
  noteDecision(detail: RecordDetail | null | undefined): void {
    if (detail?.note) this.#inDetail.add(detail.note)
  }

  pack(action: Action): string {
    const { hold, personal } = action
    const terms = hold?.terms.requirements.some(({ approvers }) => approvers?.length) ? hold.terms : undefined
    return JSON.stringify({
      ...action,
      ...IN_DECISION,
      hold: terms ? { ...hold, terms: withoutNames(terms) } : hold,
      personal: personal && this.#packPersonal(action.id, personal, terms),
    })
  }

  unpack({ action, bodies, details }: ActionRow): Action {
    const stored: Version2 | Version1 = JSON.parse(action)
    if (stored.v === 1) return fromVersion1(stored)
    const decision: RecordBody<DecisionEntry> = JSON.parse(bodies.split('\n', 1)[0] ?? '')
    const { position, door, mode, definition, policy, classification, verdict, effect, rule, inputs } = decision
    const [first] = unpackDetails(this.#vault, details ?? '[]')
    this.noteDecision(first)
    const detail = (first ?? {}) as DecisionDetail
    const { args_hash: argsHash, anchors, call_id: callId, note: metadata } = detail
    const { sealed, ...plain } = stored.personal ?? {}
    const { terms, ...opened }: Sealed = sealed ? JSON.parse(this.#vault.open(sealed, placeOf(decision.action))) : {}
    return {
      ...stored,
      ...{ position, door, mode, definition, policy, classification, verdict, effect, rule },
      id: decision.action,
      createdAt: Date.parse(decision.at),
      tool: inputs.tool,
      origin: inputs.origin,
      approvalOf: decision.resolves,
      hold: stored.hold && terms ? { ...stored.hold, terms } : stored.hold,
      personal: stored.personal && { argsHash, anchors, callId, metadata, ...plain, ...opened },
    }
  }

  /** Hashes, tokens and positions stay plain. Most calls have nothing else, and need no seal. */
  #packPersonal(id: string, personal: Personal, terms: ApprovalTerms | undefined): object {
    const { argsHash: _hash, callId: _id, anchors, resultHash, targets, keptAt, metadata, ...rest } = personal
    const isInDetail = JSON.stringify(anchors ?? null).length <= MAX_DETAIL_MEMBER_CHARS
    const own = metadata && this.#inDetail.has(metadata) ? undefined : metadata
    const text = JSON.stringify({ ...rest, metadata: own, terms } satisfies Sealed)
    const sealed = text === '{}' ? undefined : this.#vault.seal(text, placeOf(id))
    return { anchors: isInDetail ? undefined : anchors, resultHash, targets, keptAt, sealed }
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
