// The tenant file. Every section is optional.

import * as z from 'zod'
import { type Fault, formatPath } from '../errors.ts'
import { isJsonObject } from '../json/value.ts'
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
import { webhooksSchema } from './webhooks.ts'

export const MAX_TENANT_FILE_BYTES: number = 8 * 1024 * 1024
export const MAX_TENANT_FILE_DEPTH = 64

const limitsSchema = z.strictObject({
  per_key: z
    .strictObject({ requests: z.int().min(1).default(10_000), window: duration('1s', '1h').default('1s') })
    .prefault({})
    .describe('How many requests one key may make, in each isolate.'),
  in_flight: z
    .int()
    .min(1)
    .default(500)
    .describe("How many of agents' and platforms' POST requests may be under way at once, in each isolate."),
})

const retentionSchema = z.strictObject({
  details: duration('1s', '36500d').default('90d').describe("How long records' details are kept. The log is for ever."),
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
  perimeter: perimeterSchema.optional(),
  upstreams: upstreamsSchema.default({}),
  connections: connectionsSchema.optional(),
  local_servers: localServersSchema.optional(),
  mcp: mcpSchema.optional().describe('How the MCP endpoint shows the tools.'),
  unwrap: unwrapSchema.default([]),
  catalogue: catalogueSchema.default({}),
  contracts: contractsSchema.default({}),
  policy: policySchema.optional(),
  tests: testsSchema.optional(),
  redact: redactSchema.optional(),
  budgets: budgetsSchema.default([]),
  webhooks: webhooksSchema.default([]),
  slack: slackSchema.optional(),
  telemetry: telemetrySchema.optional(),
  authority: authoritySchema.optional(),
  identity: identitySchema.optional(),
  intents: intentsSchema.optional(),
  limits: limitsSchema.prefault({}),
  retention: retentionSchema.prefault({}),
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
