// Which calls a stop covers.
import { exposedName } from '../../core/mcp/exposed-names.ts'
import type { Stop, Tenant } from '../tenant.ts'

export interface StoppableCall {
  agent: string
  tool: string
  calledAs?: string
}

const WIDEST_FIRST = ['tenant', 'agent', 'tool'] as const

/** A tool, its catalogue aliases and its name on the MCP endpoint are one tool, whichever of them was stopped. */
export function stopsTool({ catalogue }: Pick<Tenant, 'catalogue'>, stopped: string, tool: string): boolean {
  const entryName = (name: string): string => catalogue.lookup(name)?.name ?? name
  if (entryName(stopped) === entryName(tool)) return true
  const dot = tool.indexOf('.')
  return dot > 0 && !stopped.includes('.') && stopped === exposedName(tool.slice(0, dot), tool.slice(dot + 1))
}

/** The widest of `stops` that covers the call, and of those the first. */
export function coveringStop<Placed extends Stop>(
  tenant: Pick<Tenant, 'catalogue'>,
  stops: readonly Placed[],
  { agent, tool, calledAs = tool }: StoppableCall,
): Placed | undefined {
  const covering = stops.filter((stop: Stop) => {
    if (stop.scope === 'tenant') return true
    return stop.scope === 'agent'
      ? stop.name === agent
      : [tool, calledAs].some((one) => stopsTool(tenant, stop.name, one))
  })
  return covering.toSorted((a, b) => WIDEST_FIRST.indexOf(a.scope) - WIDEST_FIRST.indexOf(b.scope))[0]
}
