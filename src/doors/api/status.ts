import * as z from 'zod'
import { isoTime, SECOND } from '../../core/duration.ts'
import { listOf, wholeList } from '../../core/wire/common.ts'
import { type BudgetUseView, budgetUseSchema, type StatusReport, statusReportSchema } from '../../core/wire/status.ts'
import { AUTHORITY } from '../../gate/authority/notices.ts'
import { LOG } from '../../gate/journal/message.ts'
import { OTLP, SLACK, webhookDestination } from '../../gate/notices.ts'
import { activityOf } from '../../objects/activity.ts'
import { ledgerOf } from '../../objects/ledger.ts'
import { meterOf } from '../../objects/meter.ts'
import { isDisabled } from '../../platform/activity/delivery-health.ts'
import type { Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

const MAX_HOLDERS = 1000

/** The host of each destination that the tenant file names. A URL that is kept in a secret shows none. */
function hostsOf({ config }: Visit['tenant']): Map<string, string | undefined> {
  const { webhooks, authority, slack, telemetry } = config
  const urls = new Map(webhooks.map((webhook) => [webhookDestination(webhook), webhook.url]))
  if (authority) urls.set(AUTHORITY, authority.heron)
  if (slack) urls.set(SLACK, slack.api_url)
  if (telemetry) for (const signal of telemetry.signals) urls.set(OTLP[signal], telemetry.otlp)
  return new Map(Array.from(urls, ([name, url]) => [name, typeof url === 'string' ? new URL(url).host : undefined]))
}

async function statusReport({ env, tenant }: Visit): Promise<StatusReport> {
  const [log, { backlog, deadLetters, endpoints }] = await Promise.all([
    ledgerOf(env, tenant.id).summary(),
    activityOf(env, tenant.id).deliveryHealth(),
  ])
  const hosts = hostsOf(tenant)
  const destinations = new Set([LOG, ...hosts.keys(), ...[...backlog, ...deadLetters].map((row) => row.destination)])
  const delivery = Array.from(destinations, (destination) => {
    const behind = backlog.find((row) => row.destination === destination)
    const dead = deadLetters.find((row) => row.destination === destination)
    const endpoint = endpoints.find((row) => row.destination === destination)
    const pausedUntil = endpoint?.paused_until ?? 0
    return {
      destination,
      host: hosts.get(destination),
      lag_seconds: behind ? Math.round((Date.now() - behind.since) / SECOND) : 0,
      chains_behind: behind?.chains ?? 0,
      dead_letters: dead?.count ?? 0,
      last_dead_letter_at: dead && isoTime(dead.last_at),
      disabled: isDisabled(endpoint, tenant.version) || undefined,
      paused_until: pausedUntil > Date.now() ? isoTime(pausedUntil) : undefined,
    }
  })
  return { log, delivery }
}

async function budgetUse({ env, tenant }: Visit, holders: number): Promise<BudgetUseView[]> {
  const { budgets } = tenant.config
  const limits = new Map(budgets.map(({ id, calls, amount }) => [id, calls ?? amount]))
  const usage = limits.size === 0 ? [] : await meterOf(env, tenant.id).heaviest(budgets, holders)
  return usage.flatMap(({ resetsAt, ...use }) => {
    const limit = limits.get(use.budget)
    return limit === undefined
      ? []
      : [{ ...use, limit, resets_at: resetsAt === undefined ? undefined : isoTime(resetsAt) }]
  })
}

export const statusRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/status',
    summary: 'The size of the log, and how far delivery to each destination lags',
    roles: ['admin', 'auditor', 'platform'],
    response: statusReportSchema,
    handle: statusReport,
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/budgets',
    summary: 'What has been used of each budget in its present window, by its heaviest users',
    roles: ['admin', 'platform'],
    query: z.strictObject({
      holders: z.coerce
        .number()
        .int()
        .min(1)
        .max(MAX_HOLDERS)
        .default(MAX_HOLDERS)
        .describe('How many to list for each budget.'),
    }),
    response: listOf(budgetUseSchema),
    handle: async (context) => wholeList(await budgetUse(context, context.query.holders)),
  }),
]
