import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { type Client, ok } from './gateway.ts'

const WAIT_MS = 45_000

export const recordsOf = (bundle: string): any[] =>
  bundle
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'record')
    .map(({ body }) => body)

/** Waits until the log holds what these actions' receipts name, then verifies it, details and receipts included. */
export async function verifiedLog({ auditor }: { auditor: Client }, actions: { receipt: any }[]) {
  const receipts = actions.map(({ receipt }) => receipt)
  for (const deadline = Date.now() + WAIT_MS; ; await sleep(150)) {
    const bundle: string = await ok(auditor.get('/v1/evidence?details=true'))
    const records = recordsOf(bundle)
    const held = new Set(records.map(({ chain, position }) => `${chain}/${position}`))
    const missing = receipts.filter(({ locator, position }) => !held.has(`${locator}/${position}`))
    assert(missing.length === 0 || Date.now() < deadline, `${missing.length} receipts name records that the log lacks`)
    if (missing.length > 0) continue
    const report = await verifyBundle(bundle, { keys: await ok(auditor.get('/.well-known/jwks.json')), receipts })
    assert.deepEqual([...report.faults, ...report.undecided], [])
    const of = ({ id }: any): any[] => records.filter(({ action }) => action === id)
    return { bundle, records, report, of, types: (action: any) => of(action).map(({ type }) => type) }
  }
}
