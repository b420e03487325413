// Tools and upstreams as the API shows them.
import * as z from 'zod'
import { digest, toolName } from '../config/fields.ts'
import { actionSchema } from './action.ts'
import { timestamp } from './common.ts'

const jsonObject = z.record(z.string(), z.unknown())

const toolSchema = z.object({
  name: z.string(),
  mcp_name: z.string().describe('Its name on the endpoint that serves all upstreams.'),
  upstream: z.string(),
  description: z.string().optional(),
  input_schema: jsonObject,
  output_schema: jsonObject.optional(),
  annotations: jsonObject.optional(),
  definition_hash: digest.optional(),
  classification: actionSchema.shape.classification.describe('From the catalogue and the name. A call can add to it.'),
})

export const toolPageSchema = z.object({
  data: z.array(toolSchema),
  next_cursor: z.string().nullable(),
  unavailable: z
    .array(z.object({ upstream: z.string(), code: z.string(), message: z.string() }))
    .optional()
    .describe('The upstreams whose tools are missing because they could not be listed.'),
})

const definitionSchema = z.object({ hash: digest, definition: jsonObject })

export const toolChangeSchema = z.object({
  tool: z.string(),
  members: z.array(z.string()).describe('The members of the definition that differ.'),
  pinned: definitionSchema,
  changed: definitionSchema,
})

export const acceptChangesSchema = z.strictObject({
  tools: z.record(toolName, digest).describe('For each tool, the hash of the changed definition that was read.'),
})

export const upstreamSchema = z.object({
  name: z.string(),
  kind: z.enum(['mcp', 'http']),
  held_tools: z.int(),
  breaker: z.object({
    state: z.enum(['closed', 'open', 'half_open']),
    failures: z.int().describe('Unanswered requests in a row.'),
    next_probe_at: timestamp.optional(),
  }),
})

export type ToolView = z.output<typeof toolSchema>
export type ToolPage = z.output<typeof toolPageSchema>
export type ToolChange = z.output<typeof toolChangeSchema>
export type UpstreamView = z.output<typeof upstreamSchema>
