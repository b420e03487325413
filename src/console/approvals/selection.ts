// Which held calls a person has asked to see, and in what order.
import * as z from 'zod'
import { majorUnits, money } from '../../core/money.ts'
import { compareNames } from '../../core/policy/patterns.ts'
import { validate } from '../../core/validate.ts'
import { readHeldCalls } from '../../doors/held-queue.ts'
import type { HeldSummary } from '../../gate/calls/held-summary.ts'
import type { ConsoleVisit } from '../page.ts'

export const SORTS = {
  expiry: 'Time left',
  amount: 'Amount',
  newest: 'Newest',
  oldest: 'Oldest',
} as const

export const MAX_SEARCH_CHARS = 200

const selectionSchema = z.object({
  q: z.string().max(MAX_SEARCH_CHARS).optional(),
  waits: z.enum(['me', 'others']).optional(),
  agent: z.string().optional(),
  tool: z.string().optional(),
  sort: z.enum(['expiry', 'amount', 'newest', 'oldest']).optional(),
  page: z.coerce.number().int().min(1).optional(),
  after: z.string().max(512).optional(),
})

export type Selection = z.output<typeof selectionSchema>

type Order = (a: HeldSummary, b: HeldSummary) => number

/** An amount that cannot be read may be any size, so it comes first. Currencies are not converted. */
function sizeOf({ unsureAmount, amount = unsureAmount }: HeldSummary): number {
  if (amount === undefined) return -1
  return amount === 'unreadable' ? Number.MAX_VALUE : majorUnits(amount.minor, amount.currency)
}

const ORDERS: Record<keyof typeof SORTS, Order> = {
  expiry: (a, b) => compareNames(a.approval.expires_at, b.approval.expires_at) || compareNames(a.id, b.id),
  amount: (a, b) => sizeOf(b) - sizeOf(a),
  newest: (a, b) => compareNames(b.created_at, a.created_at),
  oldest: (a, b) => compareNames(a.created_at, b.created_at),
}

/** A held call's page carries the queue's selection, so that going back or on keeps it. */
export function selectionOf({ query }: ConsoleVisit): Selection {
  return validate(selectionSchema, query)
}

export function waitsForMe({ approval }: HeldSummary): boolean {
  return approval.you === 'needed'
}

function holdsAll(call: HeldSummary, words: string[]): boolean {
  const { id, tool, agent, rule, reason, principal, amount, mentions } = call
  const sum = typeof amount === 'object' ? money(amount.minor, amount.currency) : ''
  const text = [id, tool, agent, rule, reason, principal, sum, sum.replaceAll(',', '')].join('\n').toLowerCase()
  return words.every((word) => text.includes(word) || mentions.includes(word))
}

export interface Selected {
  all: HeldSummary[]
  /** Those that fit the selection, in its order. */
  fitting: HeldSummary[]
  unavailable: number
}

export async function select(visit: ConsoleVisit, ids: string[], selection: Selection): Promise<Selected> {
  const { q = '', waits, agent, tool, sort = 'expiry' } = selection
  const words = q.toLowerCase().split(/\s+/).filter(Boolean)
  const { calls: all, unavailable } = await readHeldCalls(visit, ids, words)
  const fitting = all
    .filter((call) => (agent ?? call.agent) === call.agent && (tool ?? call.tool) === call.tool)
    .filter((call) => (waits === undefined || waitsForMe(call) === (waits === 'me')) && holdsAll(call, words))
    .sort((a, b) => ORDERS[sort](a, b) || ORDERS.expiry(a, b))
  return { all, fitting, unavailable }
}
