// Wires a Ledger object to its tenant's witnesses.
import type { WitnessingPorts } from '../ledger/witnessing/ports.ts'
import { addCheckpoint, witnessLogKey } from '../outbound/witness.ts'
import type { Env } from '../platform/env.ts'
import { log } from '../platform/log.ts'
import { tenantObject } from '../tenancy/clients.ts'
import { tenantById } from '../tenancy/tenants.ts'

type FromLedger = Pick<WitnessingPorts, 'store' | 'signer' | 'size' | 'head' | 'hashes'>

export function witnessingPorts(state: DurableObjectState, env: Env, id: string, ledger: FromLedger): WitnessingPorts {
  return {
    ...ledger,
    now: () => Date.now(),
    async settings() {
      // This isolate's lease may be older than the change that asked for the round.
      const minVersion = ledger.store.state()?.changes ? (await tenantObject(env, id).lease()).version : 0
      const tenant = await tenantById(env, id, { minVersion, waitUntil: (work) => state.waitUntil(work) })
      return { witnesses: tenant.config.witnesses ?? [], logKey: await witnessLogKey(tenant) }
    },
    addCheckpoint: (url, body) => addCheckpoint(env, url, body),
    async wakeAt(time) {
      const due = await state.storage.getAlarm()
      if (due === null || due > Math.max(time, Date.now())) await state.storage.setAlarm(time)
    },
    failed(witness, code) {
      const level = code === 'log_forked' || code === 'log_cut' ? 'error' : 'warn'
      log(level, 'egret.witness.failed', { 'egret.tenant.id': id, 'egret.witness': witness, 'error.type': code })
    },
  }
}
