import type { JurisdictionBuckets } from '../core/jurisdiction.ts'

/** The bindings of `wrangler.toml`, and the deployment's secrets. */
export interface Env extends JurisdictionBuckets<R2Bucket> {
  DIRECTORY: DurableObjectNamespace
  TENANT: DurableObjectNamespace
  SESSION: DurableObjectNamespace
  LEDGER: DurableObjectNamespace
  ACTIVITY: DurableObjectNamespace
  METER: DurableObjectNamespace
  BREAKER: DurableObjectNamespace
  AGENT: DurableObjectNamespace
  DEEDS: DurableObjectNamespace
  SNAPSHOTS: KVNamespace
  LOG: R2Bucket
  EVIDENCE: Queue
  OUTBOUND: Queue
  EGRET_OPERATOR_KEY?: string
  /** Wrapping keys as `id:base64url`, comma-separated. The first wraps; all unwrap. */
  EGRET_KEYRING?: string
  /** `true` lets outbound URLs be loopback addresses over http. Only `egret dev` sets it. */
  EGRET_ALLOW_LOOPBACK?: string
  /** Which tenants' upstreams may use which further bindings, as `BINDING=slug`, comma-separated. */
  EGRET_BINDING_GRANTS?: string
}
