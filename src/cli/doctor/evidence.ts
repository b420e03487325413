// Whether records travel through the queues to the log and the bucket, and come back as evidence.
import type { KeySet } from '../../core/evidence/keys.ts'
import { verifyBundle } from '../../core/verify/index.ts'
import type { ActionSummary, ActionView } from '../../core/wire/action.ts'
import { PROBE } from '../../core/wire/diagnostics.ts'
import { several } from '../terminal.ts'
import { type Check, Fault, READ_THE_LOG, type Subject, waitFor } from './check.ts'
import { TOOLS, type TrialTenant } from './trial-tenant.ts'

/** The log moves to the bucket in tiles of this many records, as C2SP's `tlog-tiles` fixes them. */
const TILE_RECORDS = 256
const HASH_BYTES = 32
/** An allowed call leaves a decision and a release. */
const RECORDS_PER_CALL = 2
const CALLS_AT_ONCE = 8

/** The size of the session's chain, by the receipts that it gave. */
function recordsMade({ actions }: TrialTenant): number {
  return Math.max(0, ...Array.from(actions.values(), ({ receipt }) => receipt.position + 1))
}

/** Only the queue's consumer writes the search index, and after the log. A proof would fetch the records by itself. */
function waitForDelivery(subject: Subject, { id }: ActionView): Promise<string> {
  const isIndexed = async (): Promise<boolean> =>
    (await subject.tenant.admin.list<ActionSummary>('/v1/actions')).some((found) => found.id === id)
  return waitFor(subject, isIndexed, () => 'a call has not come through the evidence queue')
}

function consumerRemedy(queues: string): string {
  return `The Worker must consume ${queues}, and delivery must not be paused: see \`npx wrangler queues info\`. \`egret deploy\` attaches the consumers.`
}

export const evidenceQueue: Check = {
  name: 'queue',
  needs: ['allow'],
  async run(subject) {
    const took = await waitForDelivery(subject, await subject.tenant.call(TOOLS.allowed))
    return `A call came through the evidence queue to the log and the search index in ${took}.`
  },
  remedy: consumerRemedy('the queue NAME-evidence'),
}

export const outboundQueue: Check = {
  name: 'outbound',
  needs: ['tenant'],
  async run(subject) {
    const { gateway, tenant } = subject
    await gateway.send('POST', '/v1/diagnostics/dead-letter', { body: { tenant: tenant.slug } })
    const isCounted = async (): Promise<boolean> =>
      (await tenant.status()).delivery.some(
        ({ destination, dead_letters }) => destination === PROBE && dead_letters > 0,
      )
    const took = await waitFor(
      subject,
      isCounted,
      () => 'a message has not come through the outbound and dead-letter queues',
    )
    return `A message came through the outbound queue and the dead-letter queue in ${took}.`
  },
  remedy: consumerRemedy('the queues NAME-outbound and NAME-evidence-dead'),
}

export const bucket: Check = {
  name: 'bucket',
  needs: ['queue'],
  async run(subject) {
    const { tenant } = subject
    const rounds = Math.ceil((TILE_RECORDS - recordsMade(tenant)) / RECORDS_PER_CALL / CALLS_AT_ONCE)
    for (let round = 0; round < rounds; round++) {
      await Promise.all(Array.from({ length: CALLS_AT_ONCE }, () => tenant.call(TOOLS.allowed)))
    }
    let size = 0
    const isArchived = async (): Promise<boolean> => {
      const { log } = await tenant.status()
      size = log.size
      return log.archived >= TILE_RECORDS
    }
    await waitFor(
      subject,
      isArchived,
      () => `the log has ${several(size, 'record')}, and its first ${TILE_RECORDS} are not in R2`,
    )
    const hashes = await (await tenant.admin.open('GET', '/log/tile/0/000')).arrayBuffer()
    if (hashes.byteLength !== TILE_RECORDS * HASH_BYTES) throw new Fault('The first tile came back from R2 changed.')
    await (await tenant.admin.open('GET', '/log/tile/entries/000')).arrayBuffer()
    return `The log's first ${TILE_RECORDS} records were written to R2 and read back.`
  },
  remedy: `R2 must be turned on for the account, and the bucket NAME-log bound as LOG. \`egret deploy\` creates it. ${READ_THE_LOG}`,
}

export const bundle: Check = {
  name: 'bundle',
  needs: ['queue'],
  async run(subject) {
    const { tenant } = subject
    await waitForDelivery(subject, await tenant.call(TOOLS.allowed))
    const keys = await tenant.admin.send<KeySet>('GET', '/.well-known/jwks.json')
    const text = await (await tenant.admin.open('GET', '/v1/evidence')).text()
    const { ok, faults, counts } = await verifyBundle(text, { keys, receipts: [...tenant.actions.values()] })
    if (!ok) throw new Fault(`The bundle does not verify: ${faults[0]?.message} [${faults[0]?.code}]`)
    if (counts?.actions !== tenant.actions.size) {
      throw new Fault(`The bundle has ${counts?.actions} calls, and ${tenant.actions.size} were made.`)
    }
    return `${several(counts.records, 'record')} verify offline, with the receipts of all ${counts.actions} calls.`
  },
  remedy: `Use the same release of this command as of the gateway, and take away any proxy that changes answers. ${READ_THE_LOG}`,
}
