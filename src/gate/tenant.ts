import type { TenantConfig } from '../core/config/tenant-file.ts'
import type { Signer } from '../core/crypto/ed25519.ts'
import type { Mac } from '../core/crypto/mac.ts'
import type { Catalogue } from '../core/policy/catalogue.ts'
import type { CompiledPolicy } from '../core/policy/compile.ts'
import type { WindowRef } from '../core/policy/inputs.ts'
import type { Reducer } from '../core/reduce/reducer.ts'

export type Stop = { scope: 'tenant' } | { scope: 'agent' | 'tool'; name: string }

/** A shadow or break-glass window. */
export interface PolicyWindow extends WindowRef {
  startsAt: number
  endsAt: number
  /** Where given, the window covers only this agent. */
  agent?: string
}

/** Each target is a keyed hash that covers the rule as it is written, so a changed rule asks again. */
export type RuleTargets = { rule: string; targets: string[] }[]

/** An approval that an admin has made standing. It holds in all of one agent's sessions. */
export interface StandingApproval {
  id: string
  agent: string
  expiresAt: number
  rules: RuleTargets
}

/** What decides a call. */
export interface Judge {
  policy: CompiledPolicy
  catalogue: Catalogue
  reducer: Reducer
}

/** One version of a tenant, as the gate needs it. */
export interface Tenant extends Judge {
  id: string
  config: TenantConfig
  /** A proposed file, which judges each call too and enforces nothing. */
  candidate?: Judge & { id: string }
  stops: readonly Stop[]
  windows: readonly PolicyWindow[]
  standingApprovals?: readonly StandingApproval[]
  signer: Signer
  /** The text key of anchor tokens and shown-text digests. */
  pseudonymSecret: string
  /** Keyed by a secret that never rotates. Every use starts its message with its own label. */
  mac: Mac
  /** Seals all that is personal or raw, wherever it rests. */
  vaultKey: Uint8Array
}

/** Break-glass lifts more than a shadow window, so it is the one recorded where both are open. */
export function windowFor(tenant: Tenant, agent: string, at: number): WindowRef | undefined {
  const open = tenant.windows.filter((w) => w.startsAt <= at && at < w.endsAt && (w.agent ?? agent) === agent)
  const window = open.find(({ kind }) => kind === 'break_glass') ?? open[0]
  return window && { kind: window.kind, id: window.id }
}
