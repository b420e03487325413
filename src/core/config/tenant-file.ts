// The tenant file. Every section is optional.

import * as z from 'zod'
import { type Fault, formatPath } from '../errors.ts'
import { isJsonObject } from '../json/value.ts'
import { JURISDICTIONS } from '../jurisdiction.ts'
import { refuseFaults, validate } from '../validate.ts'
import { authoritySchema } from './authority.ts'
import { budgetsSchema } from './budgets.ts'
import { duration } from './fields.ts'
import { identitySchema } from './identity.ts'
import { intentsSchema } from './intents.ts'
import { localServersSchema } from './local-servers.ts'
import { mcpSchema } from './mcp.ts'
import { policySchema } from './policy.ts'
import { redactSchema } from './redact.ts'
import { catalogueSchema, contractsSchema, perimeterSchema, unwrapSchema } from './reduction.ts'
import { slackSchema } from './slack.ts'
import { telemetrySchema } from './telemetry.ts'
import { testsSchema } from './tests.ts'
import { upstreamsSchema } from './upstreams.ts'
import { connectionsSchema } from './user-oauth.ts'
import { valuesSchema } from './values.ts'
import { webhooksSchema } from './webhooks.ts'
import { witnessesSchema } from './witnesses.ts'

export const MAX_TENANT_FILE_BYTES: number = 8 * 1024 * 1024
export const MAX_TENANT_FILE_DEPTH = 64

const limitsSchema = z.strictObject({
  per_key: z
    .strictObject({
      requests: z.int().min(1).default(10_000).describe('How many it may make at once.'),
      window: duration('1s', '1h').default('1s').describe('The time over which it earns them back, evenly.'),
    })
    .prefault({})
    .describe(
      'How many requests one key may make, in each isolate (a running copy of the Worker). Past that it gets 429. A session token counts against the key that issued it, and the operator is exempt.',
    ),
  in_flight: z
    .int()
    .min(1)
    .default(500)
    .describe(
      "How many of agents' and platforms' POST requests may be under way at once, in each isolate. Each counts once, and once more for each 64 KiB of its body. Past that a request gets 429 `tenant_busy`.",
    ),
})

const retentionSchema = z.strictObject({
  details: duration('1s', '36500d')
    .default('90d')
    .describe(
      'How long the erasable part of a record is kept: principals, approvers, reasons and kept arguments. The log itself lasts as long as the tenant.',
    ),
  context: duration('1s', '36500d')
    .default('24h')
    .describe('How long calls that name no session must pause before what they did and read is forgotten.'),
  held_or_refused: z
    .enum(['nothing', 'targets', 'arguments'])
    .optional()
    .describe(
      "What a held or refused call keeps, sealed, in its details, for auditors, admins and the call's approvers: `targets` is up to 20 of its addresses, hosts and accounts, and `arguments` adds up to 32 KiB of its arguments. By default, nothing.",
    ),
})

export const tenantFileSchema = z.strictObject({
  $schema: z.string().optional().describe('For editors. The gateway ignores it.'),
  jurisdiction: z
    .enum(JURISDICTIONS)
    .optional()
    .describe("Where Cloudflare keeps the tenant's objects and log. It is fixed when the tenant is made."),
  values: valuesSchema
    .optional()
    .describe('What this tenant supplies to its template. CEL reads one as `values.NAME`.'),
  perimeter: perimeterSchema.optional().describe('Which domains are your own, and how amounts are written.'),
  upstreams: upstreamsSchema
    .default({})
    .describe('The MCP servers and HTTP APIs that the gateway calls. A tool is called as `<upstream>.<tool>`.'),
  connections: connectionsSchema.optional(),
  local_servers: localServersSchema.optional(),
  mcp: mcpSchema.optional().describe('How the MCP endpoint shows the tools.'),
  unwrap: unwrapSchema
    .default([])
    .describe('Tools that only carry a call to another tool. The call inside is the one that is decided.'),
  catalogue: catalogueSchema
    .default({})
    .describe(
      "What each tool does, where its name does not say. An entry is under the tool's name, and beats what the name suggests.",
    ),
  contracts: contractsSchema
    .default({})
    .describe(
      "Which of a tool's arguments are kept, which are addresses, and what they signal. An entry is under a tool's name, a pattern, `server:NAME` or `provider:NAME`, in that order of rank. Each field comes whole from the best entry that has it.",
    ),
  policy: policySchema
    .optional()
    .describe('Which calls run, wait for a person or are refused. Without it, the `default` preset decides.'),
  tests: testsSchema
    .optional()
    .describe('Calls, each with the verdict that the policy must give it. A file whose tests fail is refused.'),
  redact: redactSchema.optional(),
  budgets: budgetsSchema
    .default([])
    .describe('How many calls, or how much money. A call that would pass a budget is refused.'),
  webhooks: webhooksSchema.default([]).describe('Where events are sent.'),
  slack: slackSchema.optional().describe('Asks for approvals in Slack. It needs `channel`, `direct_messages` or both.'),
  telemetry: telemetrySchema.optional().describe('The OpenTelemetry collector that calls and events are exported to.'),
  witnesses: witnessesSchema.optional(),
  authority: authoritySchema
    .optional()
    .describe('A remote judge that must also allow each call. It is a Heron server, or another Egret.'),
  identity: identitySchema
    .optional()
    .describe(
      "Where people sign in, and whose JWTs are believed. A person has every role that they fit, but a token that fits `agents` is only an agent's.",
    ),
  intents: intentsSchema.optional().describe('Which agents must sign their calls.'),
  limits: limitsSchema.prefault({}).describe("Each key's request rate, and how many calls may be under way."),
  retention: retentionSchema.prefault({}).describe("How long records' details are kept."),
})

/** As it is written. */
export type TenantFile = z.input<typeof tenantFileSchema>
/** With defaults applied. */
export type TenantConfig = z.output<typeof tenantFileSchema>

/** A schema drops a member of this name in silence, and with it whatever the file said there. */
function reservedNames(value: unknown, path: PropertyKey[]): Fault[] {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([name, member]) => {
    const place = [...path, Array.isArray(value) ? Number(name) : name]
    return name === '__proto__'
      ? [{ path: formatPath(place), message: 'is a reserved name' }]
      : reservedNames(member, place)
  })
}

/** Throws `invalid_config` with every fault. A section with nothing under it, which YAML reads as null, is absent. */
export function parseTenantFile(file: unknown): TenantConfig {
  const reserved = reservedNames(file, [])
  if (reserved.length > 0) throw refuseFaults('invalid_config', reserved)
  const isEmptySection = ([name, value]: [string, unknown]): boolean =>
    value === null && Object.hasOwn(tenantFileSchema.shape, name)
  const given = isJsonObject(file) ? Object.fromEntries(Object.entries(file).filter((e) => !isEmptySection(e))) : file
  return validate(tenantFileSchema, given, 'invalid_config')
}
