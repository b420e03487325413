// How an MCP server's tools and other requests are named to the gate, after `<upstream>.`.
import { UPSTREAM_TOOL_NAME } from '../../core/config/upstreams.ts'
import { hashText } from '../../core/crypto/hash.ts'
import { GATED_METHODS } from '../../core/mcp/methods.ts'

export const METHODS_BY_TOOL: ReadonlyMap<string, string> = new Map(
  Array.from(GATED_METHODS, ([method, tool]) => [tool, method]),
)

/** The name itself, unless a log could not hold it or it is taken. */
export function gateName(name: string): string {
  if (UPSTREAM_TOOL_NAME.test(name) && !METHODS_BY_TOOL.has(name)) return name
  return `${name.replace(/\W+/g, '_').slice(0, 100)}_${hashText(name).slice(-12)}`
}
