// A rule's `match.upstream` names tools by where their calls go. It becomes plain tool patterns when a policy is
// expanded, so that the evaluator and the verifier need know nothing of upstreams.

import { type HttpToolConfig, PATH_PARAMETER } from '../config/http-tool.ts'
import type { UpstreamMatch } from '../config/rule.ts'
import type { UpstreamConfig } from '../config/upstreams.ts'
import { refuseFaults } from '../validate.ts'
import { matchesPattern, patternsOverlap } from './patterns.ts'

const MAX_COMPARISONS = 1_000_000
const METHOD_OVERRIDE = /method-override|x-http-method|(^|[?&])_method\b/i

/** A request that the tenant file lets an agent make. `*` stands for what the agent chooses. */
interface Endpoint {
  tool: string
  method: string
  path: string
}

interface Server {
  name: string
  isMcp: boolean
  hosts: string[]
  endpoints: Endpoint[]
}

function listOf(value: string | string[] | undefined): string[] {
  return value === undefined ? [] : [value].flat()
}

/** One spelling for the paths that servers commonly route alike. */
function routeOf(path: string): string {
  const decoded = path.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
  const steps: string[] = []
  for (const written of decoded.toLowerCase().split(/[/\\]/)) {
    const [step = ''] = written.split(';')
    if (step === '..') steps.pop()
    else if (step !== '' && step !== '.') steps.push(step)
  }
  return `/${steps.join('/')}`.replace(/\.(json|xml)$/, '')
}

function methodOf({ method, path, headers = {}, parameters = {} }: HttpToolConfig): string {
  const names = Object.entries(parameters).map(([argument, { name }]) => name ?? argument)
  return [path, ...Object.keys(headers), ...names].some((text) => METHOD_OVERRIDE.test(text)) ? '*' : method
}

function pathOf({ path, parameters = {} }: HttpToolConfig): string {
  // An unescaped value can end the path where it stands.
  const pattern = path.replace(PATH_PARAMETER, (_, name: string) => (parameters[name]?.allow_reserved ? '*?' : '*'))
  return pattern.split('?')[0] ?? ''
}

function serverOf(name: string, { mcp, http, tools = {}, headers = {} }: UpstreamConfig): Server {
  const url = new URL(mcp ?? http ?? '')
  const host = url.hostname.split('.').filter(Boolean).join('.')
  const hosts = [host, `${host}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`]
  if (mcp) return { name, isMcp: true, hosts, endpoints: [{ tool: '*', method: '*', path: routeOf(url.pathname) }] }
  const overridesMethod = [url.search, ...Object.keys(headers)].some((text) => METHOD_OVERRIDE.test(text))
  const endpoints = Object.entries(tools).map(([tool, config]) => ({
    tool,
    method: overridesMethod ? '*' : methodOf(config),
    path: routeOf(url.pathname + pathOf(config)),
  }))
  return { name, isMcp: false, hosts, endpoints }
}

function toolsOn({ isMcp, endpoints }: Server, { tool, request }: UpstreamMatch): string[] {
  // An HTTP tool's name is the tenant's choice, so with no `request` to go by, any of them may be the one meant.
  if (request === undefined) return isMcp ? listOf(tool ?? '*') : ['*']
  const requests = listOf(request).map((text) => {
    const [method = '', path = ''] = text.split(' ')
    return { method, path: routeOf(path) }
  })
  const reaching = endpoints.filter((endpoint) =>
    requests.some(
      ({ method, path }) => patternsOverlap(method, endpoint.method) && patternsOverlap(path, endpoint.path),
    ),
  )
  return [...reaching.map((endpoint) => endpoint.tool), ...(isMcp ? listOf(tool) : [])]
}

/** Gives the patterns of the tools that a match covers, under the names that this tenant gave them. */
export type UpstreamResolver = (match: UpstreamMatch) => string[]

export function upstreamResolver(upstreams: Record<string, UpstreamConfig> = {}): UpstreamResolver {
  let servers: Server[] | undefined
  let comparisons = 0
  const count = (more: number): void => {
    comparisons += more
    if (comparisons <= MAX_COMPARISONS) return
    const message = `has so many \`upstream\` matches that they take over ${MAX_COMPARISONS} comparisons with the upstreams`
    throw refuseFaults('invalid_config', [{ path: 'policy', message }])
  }
  return (match) => {
    servers ??= Object.entries(upstreams).map(([name, upstream]) => serverOf(name, upstream))
    const hosts = listOf(match.host).map((host) => host.toLowerCase())
    count(servers.length * hosts.length)
    const tools = servers
      .filter((server) => hosts.some((pattern) => server.hosts.some((host) => matchesPattern(pattern, host))))
      .flatMap((server) => {
        count(server.endpoints.length * listOf(match.request).length + listOf(match.tool).length)
        return toolsOn(server, match).map((tool) => `${server.name}.${tool}`)
      })
    return [...new Set(tools)].sort()
  }
}
