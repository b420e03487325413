// An upstream's `include` and `exclude`. To the gateway, a tool that they leave out does not exist.
import type { UpstreamConfig } from '../config/upstreams.ts'
import { hashCanonical } from '../crypto/hash.ts'
import { indexPatterns } from './patterns.ts'

export interface ToolFilter {
  /** Equal for filters that are the same. */
  id: string
  /** `names` are the spellings of one tool. */
  keeps(...names: string[]): boolean
}

const KEEPS_ALL: ToolFilter = { id: '', keeps: () => true }
const filters = new WeakMap<UpstreamConfig, ToolFilter>()

function compile(upstream: string, { include, exclude }: UpstreamConfig): ToolFilter {
  // People also write a tool as rules and clients name it, with its upstream in front.
  const spellings = (pattern: string): string[] => [pattern, pattern.replace(new RegExp(`^${upstream}(\\.|__)`), '')]
  const included = indexPatterns(include ?? ['*'], spellings)
  const excluded = indexPatterns(exclude ?? [], spellings)
  return {
    id: hashCanonical([include ?? null, exclude ?? null]),
    keeps: (...names) =>
      names.some((name) => included(name).length > 0) && !names.some((name) => excluded(name).length > 0),
  }
}

export function toolFilter({ name, config }: { name: string; config: UpstreamConfig }): ToolFilter {
  if (!config.include && !config.exclude) return KEEPS_ALL
  const filter = filters.get(config) ?? compile(name, config)
  filters.set(config, filter)
  return filter
}

/** Whether a call names a tool, as `upstream.tool`, that its upstream leaves out. */
export function isLeftOut(upstreams: Record<string, UpstreamConfig>, tool: string): boolean {
  const [name = '', ...own] = tool.split('.')
  const config = own.length > 0 && Object.hasOwn(upstreams, name) && upstreams[name]
  return config ? !toolFilter({ name, config }).keeps(own.join('.')) : false
}
