// Tools and upstreams as the API shows them.
import * as z from 'zod'
import { digest, toolName } from '../config/fields.ts'
import { actionSchema } from './action.ts'
import { timestamp } from './common.ts'

const jsonObject = z.record(z.string(), z.unknown())

const toolSchema = z.object({
  name: z.string().describe("The tool's name, as rules and the API have it."),
  mcp_name: z.string().describe('Its name on the endpoint that serves all upstreams.'),
  upstream: z.string().describe('The upstream that runs it.'),
  description: z.string().optional().describe('What a model is told of it.'),
  input_schema: jsonObject.describe('The JSON Schema of its arguments.'),
  output_schema: jsonObject.optional().describe('The JSON Schema of its result.'),
  annotations: jsonObject.optional().describe("Its server's annotations."),
  definition_hash: digest.optional().describe('The digest of its whole definition.'),
  classification: actionSchema.shape.classification.describe('From the catalogue and the name. A call can add to it.'),
})

export const toolPageSchema = z.object({
  data: z.array(toolSchema).describe('The tools, by name.'),
  next_cursor: z.string().nullable().describe('Gives the next page, as `cursor`. Null on the last.'),
  unavailable: z
    .array(
      z.object({
        upstream: z.string().describe('The upstream.'),
        code: z.string().describe('The cause, for a program.'),
        message: z.string().describe('The cause, for a person.'),
      }),
    )
    .optional()
    .describe('The upstreams whose tools are missing because they could not be listed.'),
})

const definitionSchema = z.object({
  hash: digest.describe("The definition's digest."),
  definition: jsonObject.describe('The definition, as its server gave it.'),
})

export const toolChangeSchema = z.object({
  tool: z.string().describe("The tool's name."),
  members: z.array(z.string()).describe('The members of the definition that differ.'),
  pinned: definitionSchema.describe('The definition that was first seen, or last accepted.'),
  changed: definitionSchema.describe('The definition that its server now gives.'),
})

export const acceptChangesSchema = z.strictObject({
  tools: z.record(toolName, digest).describe('For each tool, the hash of the changed definition that was read.'),
})

export const upstreamSchema = z.object({
  name: z.string().describe("The upstream's name."),
  kind: z.enum(['mcp', 'http']).describe('How it is called.'),
  held_tools: z.int().describe('How many of its tools are refused until an admin accepts a changed definition.'),
  breaker: z
    .object({
      state: z
        .enum(['closed', 'open', 'half_open'])
        .describe('While `open`, calls fail. `half_open` lets one through.'),
      failures: z.int().describe('Unanswered requests in a row.'),
      next_probe_at: timestamp.optional().describe('When one request will be let through.'),
    })
    .describe('Fails calls at once while the upstream does not answer.'),
})

export type ToolView = z.output<typeof toolSchema>
export type ToolPage = z.output<typeof toolPageSchema>
export type ToolChange = z.output<typeof toolChangeSchema>
export type UpstreamView = z.output<typeof upstreamSchema>
