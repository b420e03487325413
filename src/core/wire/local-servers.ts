// The tools of a server that a caller runs itself, as it reports them and as the gateway judges them.
import * as z from 'zod'
import { isJsonObject, type JsonObject } from '../json/value.ts'

const MAX_TOOLS = 5000

const definition = z
  .custom<JsonObject>((value) => isJsonObject(value) && typeof value.name === 'string', 'must be an object with a name')
  .meta({ type: 'object' })

export const localToolsSchema = z.strictObject({
  tools: z.array(definition).max(MAX_TOOLS).describe('The definitions, as `tools/list` gave them.'),
})

export const localToolSchema = z.object({
  name: z.string().describe("The server's own name for it."),
  tool: z.string().describe('The name to decide its calls under.'),
  status: z
    .enum(['ready', 'denied', 'changed', 'invalid'])
    .describe('Show a model only `ready` tools. Do not run one that is `changed` or `invalid`.'),
})

export type LocalTool = z.output<typeof localToolSchema>
