// Approvals that an admin has made standing.
import * as z from 'zod'
import { duration } from '../config/fields.ts'
import { line, timestamp } from './common.ts'

export const standingRequestSchema = z.strictObject({
  action: z.string().max(64).describe('An action that a person approved, and whose approval can be remembered.'),
  duration: duration('1s', '365d').describe('How long it stands.'),
  reason: line(500).optional().describe('For other admins, who are not shown the targets themselves.'),
})

export const standingApprovalSchema = z.object({
  id: z.string().describe("The standing approval's id."),
  action: z.string().describe('The action that was approved.'),
  agent: z.string().describe('It holds in all of this agent’s sessions.'),
  tool: z.string().describe('The tool of the call that was approved.'),
  rules: z.array(z.string()).describe('The rules that no longer hold its targets.'),
  reason: z.string().optional().describe('Why it was made standing.'),
  by: z.string().describe('The admin who made it so.'),
  created_at: timestamp.describe('When.'),
  expires_at: timestamp.describe('When it ends.'),
})

export type StandingRequest = z.output<typeof standingRequestSchema>
export type StandingApprovalView = z.output<typeof standingApprovalSchema>
