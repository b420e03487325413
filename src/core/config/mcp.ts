// The `mcp` section of a tenant file: how the MCP endpoint shows the tenant's tools.
import * as z from 'zod'

export const toolsMode = z.enum(['list', 'search'])

export const mcpSchema = z.strictObject({
  tools: toolsMode
    .optional()
    .describe(
      '`search` has `/mcp` list only `search_tools` and `call_tool`, for more tools than a model can read. A client can choose for itself with `?tools=search` or `?tools=list`.',
    ),
})
