// The real bundle under load, with the books that show that nothing was lost or run twice.
import { setTimeout as sleep } from 'node:timers/promises'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'
import type { Receipt } from '../../src/core/evidence/receipt.ts'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { FLUSH_DELAY_MS } from '../../src/gate/journal/journal.ts'
import { LOG_BACKOFF } from '../../src/gate/journal/outbox.ts'
import { client, ok, startGateway } from '../support/gateway.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { DOORS, type Door } from './calls.ts'
import { until, withPid } from './processes.ts'

/** This long after a call, the alarm that backs its delivery has rung. */
export const ALARMS_OVER_MS = LOG_BACKOFF.first + 500

/** Every log line is still written and read. Only those that are not a request's are shown. */
export function startEgret(options: Partial<DevServerOptions> = {}) {
  const onLog = (line: string) => {
    if (!line.startsWith('{"event.name":"egret.request",')) console.error(line)
  }
  return withPid(() => startGateway({ onLog, ...options }))
}

export async function openTenant(gatewayUrl: string, slug: string, file: object) {
  const url = `${gatewayUrl}/t/${slug}`
  const operator = client(url, OPERATOR_KEY)
  await ok(operator.put('/v1/config', file))
  const { key } = await ok(operator.post('/v1/keys', { role: 'agent', name: 'bot' }))
  /** The newest receipt of each session, which covers all before it. */
  const receipts = new Map<string, Receipt>()
  let answered = 0

  const evidence = async () =>
    (await fetch(`${url}/v1/evidence`, { headers: { authorization: `Bearer ${OPERATOR_KEY}` } })).body!

  /** The tenant's own few records count towards the size too, so it must also have stopped growing. */
  async function delivered(restMs = 0) {
    const logSize = async (): Promise<number> => (await ok(operator.get('/v1/status'))).log.size
    const written = [...receipts.values()].reduce((sum, { position }) => sum + position + 1, 0)
    await until('the log has every record', async () => {
      const size = await logSize()
      return size > written && size === (await sleep(restMs).then(logSize))
    })
  }

  return {
    url,
    operator,
    evidence,
    delivered,
    answered: () => answered,
    async call(door: Door, session: string) {
      const action = await DOORS[door]({ url, key }, session)
      const { locator, position } = action.receipt
      if (position > (receipts.get(locator)?.position ?? -1)) receipts.set(locator, action.receipt)
      answered++
      return action
    },
    /** Verifies the whole log against every session's last receipt, and counts its calls against the answers. */
    async verify() {
      await delivered(2 * FLUSH_DELAY_MS)
      const keys = await ok(operator.get('/.well-known/jwks.json'))
      const report = await verifyBundle(await evidence(), { keys, receipts: [...receipts.values()] })
      if (!report.ok || report.checks.receipts !== 'passed' || report.counts?.statuses.executed !== answered) {
        throw new Error(`${answered} calls were answered, and the log says: ${JSON.stringify(report)}`)
      }
      return { calls: answered, records: report.checkpoint!.size }
    },
  }
}
