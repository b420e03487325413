// Stops, and shadow and break-glass windows.
import * as z from 'zod'
import { agentName, duration } from '../config/fields.ts'
import { line, timestamp } from './common.ts'

const reason = line(500)

export const stopRequestSchema = z.strictObject({
  reason: reason.optional().describe('Replaces the reason of a stop that is already in force. The log keeps both.'),
})

export const stopSchema = z.object({
  scope: z.enum(['tenant', 'agent', 'tool']).describe('What is stopped.'),
  name: z.string().optional().describe('The agent or the tool.'),
  reason: z.string().optional().describe('Why.'),
  by: z.string().describe('Who placed the stop.'),
  at: timestamp.describe('When.'),
  warning: z.string().optional().describe('On placing a stop: its name is that of no known agent or tool.'),
})

export const liftedStopSchema = z.object({ lifted: z.boolean().describe('False where there was no such stop.') })

export const windowRequestSchema = z
  .strictObject({
    reason: reason.describe('Why, for the record.'),
    starts_at: timestamp.optional().describe('When it opens: now unless given, and never in the past.'),
    ends_at: timestamp.optional().describe('When it closes. Give this or `duration`.'),
    duration: duration('1ms', '90d')
      .optional()
      .describe('How long it lasts, by default 1h. A break-glass window may last 24h at most.'),
    agent: agentName.optional().describe('Covers only this agent.'),
    idempotency_key: line(256).optional().describe('The same request with the same key opens no second window.'),
  })
  .refine((window) => !(window.ends_at && window.duration), {
    path: ['duration'],
    error: 'and ends_at exclude each other',
  })

export const windowSchema = z.object({
  id: z.string().describe("The window's id."),
  kind: z.enum(['shadow', 'break_glass']).describe('Its kind.'),
  starts_at: timestamp.describe('When it opens.'),
  ends_at: timestamp.describe('When it was planned to close.'),
  ended_at: timestamp.nullable().describe('Set where the window was ended early.'),
  agent: z.string().optional().describe('The only agent that it covers.'),
  reason: z.string().describe('Why it was opened.'),
  by: z.string().describe('Who opened it.'),
})

export type StopView = z.output<typeof stopSchema>
export type WindowRequest = z.output<typeof windowRequestSchema>
export type WindowView = z.output<typeof windowSchema>
