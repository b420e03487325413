// Stops, and shadow and break-glass windows.
import * as z from 'zod'
import { agentName, duration } from '../config/fields.ts'
import { line, timestamp } from './common.ts'

const reason = line(500)

export const stopRequestSchema = z.strictObject({
  reason: reason.optional().describe('Replaces the reason of a stop that is already in force. The log keeps both.'),
})

export const stopSchema = z.object({
  scope: z.enum(['tenant', 'agent', 'tool']),
  name: z.string().optional(),
  reason: z.string().optional(),
  by: z.string(),
  at: timestamp,
  warning: z.string().optional().describe('On placing a stop: its name is that of no known agent or tool.'),
})

export const liftedStopSchema = z.object({ lifted: z.boolean().describe('False where there was no such stop.') })

export const windowRequestSchema = z
  .strictObject({
    reason,
    starts_at: timestamp.optional().describe('Now, unless given.'),
    ends_at: timestamp.optional(),
    duration: duration('1ms', '90d').optional().describe('1h, unless this or `ends_at` is given.'),
    agent: agentName.optional().describe('Covers only this agent.'),
    idempotency_key: line(256).optional().describe('The same request with the same key opens no second window.'),
  })
  .refine((window) => !(window.ends_at && window.duration), {
    path: ['duration'],
    error: 'and ends_at exclude each other',
  })

export const windowSchema = z.object({
  id: z.string(),
  kind: z.enum(['shadow', 'break_glass']),
  starts_at: timestamp,
  ends_at: timestamp,
  ended_at: timestamp.nullable().describe('Set where the window was ended early.'),
  agent: z.string().optional(),
  reason: z.string(),
  by: z.string(),
})

export type StopView = z.output<typeof stopSchema>
export type WindowRequest = z.output<typeof windowRequestSchema>
export type WindowView = z.output<typeof windowSchema>
