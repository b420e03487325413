// The tenant's own servers, by destination: webhooks, a collector and Slack.
import { SIGNALS } from '../core/config/telemetry.ts'
import {
  type EndpointNotice,
  type EventNotice,
  OTLP,
  SLACK,
  type SlackNotice,
  WEBHOOK_PREFIX,
  webhookDestination,
} from '../gate/notices.ts'
import { exportSignal } from '../outbound/otlp/export.ts'
import { sendWebhook } from '../outbound/webhook.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { withPeople } from './people.ts'
import { syncSlack } from './slack.ts'

export interface Receiver {
  /** Otherwise `send` is given one notice at a time. */
  takesBatches: boolean
  /** Makes one attempt, and throws unless the notices need no other. */
  send(notices: readonly EndpointNotice[]): Promise<void>
}

export function isEndpoint(destination: string): boolean {
  return destination === SLACK || destination.startsWith(WEBHOOK_PREFIX) || Object.values(OTLP).includes(destination)
}

/** Undefined where the tenant file has no such destination. */
export function receiverOf(env: Env, tenant: LeasedTenant, destination: string): Receiver | undefined {
  const { webhooks, telemetry, slack } = tenant.config
  if (destination === SLACK && slack) {
    return {
      takesBatches: false,
      send: ([notice]) => syncSlack({ env, tenant, config: slack }, (notice as SlackNotice).action),
    }
  }
  const signal = SIGNALS.find((name) => OTLP[name] === destination)
  if (signal && telemetry?.signals.includes(signal)) {
    return { takesBatches: true, send: (notices) => exportSignal(env, tenant, telemetry, signal, notices) }
  }
  const webhook = webhooks.find((one) => webhookDestination(one) === destination)
  if (!webhook) return undefined
  return {
    takesBatches: webhook.batch,
    send: async (notices) =>
      sendWebhook(env, tenant, webhook, await withPeople(env, tenant, webhook.include, notices as EventNotice[])),
  }
}
