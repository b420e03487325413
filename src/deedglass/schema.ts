// The schema of a version 1 deed.
import { utf8 } from '../core/crypto/bytes.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Deed, DeedBody } from './deed.ts'
import { ERROR_CODE, idPattern, REF, RULE } from './grammar.ts'
import {
  checkTypes,
  checkValues,
  digest,
  type Field,
  id,
  isTime,
  object,
  oneOf,
  orNull,
  pattern,
  type Shape,
  schemaFault,
  string,
  time,
} from './shape.ts'

const USER_ID = idPattern('usr')
const MAX_TOOL_BYTES = 200

const isText = (text: string, max: number): boolean => text !== '' && [...text].length <= max && !/\p{Cc}/u.test(text)
/** Strict JSON has already refused any number but a whole one. */
const int: Field = { type: 'number' }
const party = object({ type: pattern(/^[a-z][a-z_]{0,31}$/), id: pattern(/^[a-z][a-z0-9_-]{0,63}$/) })

function areDeciders(ids: unknown[], { outcome }: JsonObject): boolean {
  const ascend = ids.every((user, at) => typeof user === 'string' && USER_ID.test(user) && user > (ids[at - 1] ?? ''))
  return ascend && (outcome === 'cancelled' || (outcome === 'expired') === (ids.length === 0))
}

const ENVELOPE: Shape = {
  object: string(),
  id: string(),
  body: { type: 'object' },
  body_hash: digest,
  seal: pattern(/^ed25519:[A-Za-z0-9_-]{86}$/),
  seal_key_id: id('sk'),
}

const BODY: Shape = {
  v: int,
  kind: oneOf('action', 'admin', 'amendment'),
  deed_id: id('deed'),
  org: id('org'),
  seq: { type: 'number', fits: (seq) => seq !== 0 },
  prev_hash: digest,
  issued_at: time,
  agent: orNull(object({ id: id('agt'), name: string((name) => isText(name, 64)) })),
  on_behalf_of: orNull(pattern(REF)),
  session: orNull(pattern(REF)),
  action: orNull(
    object({
      id: id('act'),
      tool: string((tool) => isText(tool, MAX_TOOL_BYTES) && utf8(tool).length <= MAX_TOOL_BYTES),
      connector: orNull(id('con')),
      mode: oneOf('gateway', 'proxy'),
      request_digest: digest,
      intent_hash: orNull(digest),
      intent_signed: { type: 'boolean', fits: (signed, action) => !signed || action.intent_hash !== null },
    }),
  ),
  policy: orNull(
    object({
      id: orNull(id('pol')),
      version_id: orNull(id('pv')),
      version_hash: orNull(digest),
      mode: oneOf('enforce', 'shadow'),
      decision: oneOf('allow', 'deny', 'require_approval'),
      rule_id: orNull(pattern(RULE)),
    }),
  ),
  approval: orNull(
    object({
      id: id('apr'),
      outcome: oneOf('approved', 'denied', 'expired', 'cancelled'),
      decided_by: { type: 'array', fits: areDeciders },
      decided_at: orNull(time),
      deed: orNull(id('deed')),
    }),
  ),
  execution: orNull(
    object({
      status: oneOf('succeeded', 'failed', 'unknown'),
      started_at: time,
      finished_at: string((finished, execution) => isTime(finished) && finished >= String(execution.started_at)),
      latency_ms: int,
      result_digest: orNull(digest),
      error_code: orNull(pattern(ERROR_CODE)),
    }),
  ),
  witness: orNull(
    object({
      level: oneOf('L0', 'L1', 'L2'),
      verdict: oneOf('VERIFIED', 'MISMATCH', 'UNVERIFIABLE'),
      method: pattern(/^[a-z0-9][a-z0-9._-]{0,63}$/),
      detail_digest: orNull(digest),
    }),
  ),
  cost: orNull(object({ amount: int, currency: pattern(/^[a-z]{3}$/) })),
  admin: orNull(
    object({
      event: id('adm'),
      action: pattern(/^[a-z][a-z_]{0,30}\.[a-z][a-z_]{0,30}$/),
      actor: party,
      target: orNull(party),
      reason: orNull(string((reason) => isText(reason.replaceAll('\n', ' '), 280))),
      data_digest: orNull(digest),
    }),
  ),
  amends: orNull(id('deed')),
  seal_key_id: id('sk'),
}

/** Of the members that can be null: those that each kind needs, and those that it may have. */
const PRESENCE: Record<DeedBody['kind'], { needs: string[]; may: string[] }> = {
  action: {
    needs: ['agent', 'action', 'policy'],
    may: ['on_behalf_of', 'session', 'approval', 'execution', 'witness', 'cost'],
  },
  admin: { needs: ['admin'], may: ['agent'] },
  amendment: { needs: ['agent', 'action', 'witness', 'amends'], may: ['on_behalf_of', 'session'] },
}

export function checkSchema(envelope: JsonObject): Deed {
  checkTypes(envelope, ENVELOPE)
  const body = envelope.body as JsonObject
  checkTypes(body, BODY, 'body.')
  for (const [name, field] of Object.entries(BODY)) {
    if (field.nullable) checkPresence(body, name)
    checkValues(body, { [name]: field }, 'body.')
  }
  const deed = envelope as unknown as Deed
  if (deed.body.policy?.version_id && deed.body.policy.version_hash === null) {
    schemaFault('body.policy.version_hash', 'must stand beside a version_id')
  }
  checkValues(envelope, ENVELOPE)
  return deed
}

function checkPresence(body: JsonObject, name: string): void {
  const kind = body.kind as DeedBody['kind']
  const { needs, may } = PRESENCE[kind]
  if (may.includes(name) || needs.includes(name) === (body[name] !== null)) return
  schemaFault(`body.${name}`, `must ${needs.includes(name) ? 'not ' : ''}be null in an ${kind} deed`)
}
