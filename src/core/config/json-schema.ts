// The tenant file's JSON Schema, for editors. It knows shapes; what spans fields is left to `parseTenantFile`.
import * as z from 'zod'
import type { JsonObject } from '../json/value.ts'
import { tenantFileSchema } from './tenant-file.ts'

/** Its name in the package's `dist`, and at the gateway's root. */
export const TENANT_SCHEMA_FILE = 'tenant.schema.json'

const SECTIONS: Record<string, string> = {
  perimeter: 'Which domains are your own, and the unit of amounts.',
  upstreams: 'The MCP servers and HTTP APIs that the gateway calls, by name.',
  unwrap: 'Tools that only carry a call to another tool.',
  catalogue: 'What each tool does, where its name does not say.',
  contracts: "Which of a tool's arguments are kept, and which are addresses.",
  policy: 'Which calls run, wait for a person or are refused.',
  tests: 'Calls, each with the verdict that the policy must give it.',
  budgets: 'How many calls, or how much money.',
  webhooks: 'Where events are sent.',
  slack: 'Asks for approvals in Slack.',
  telemetry: 'The OpenTelemetry collector that calls and events are exported to.',
  identity: 'Where people sign in, and whose JWTs are believed.',
  intents: 'Which calls must carry a signed intent.',
  authority: 'A remote judge that must also allow each call.',
  limits: "Each key's request rate.",
  retention: "How long records' details are kept.",
}

export function tenantFileJsonSchema(): JsonObject {
  const { properties = {}, ...root } = z.toJSONSchema(tenantFileSchema, {
    // The newest draft that every editor reads.
    target: 'draft-07',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // A list that is prepared before it is checked also takes its only member.
      if (zodSchema._zod.def.type !== 'pipe' || jsonSchema.type !== 'array') return
      const list = { ...jsonSchema }
      for (const keyword of Object.keys(list)) delete jsonSchema[keyword]
      jsonSchema.anyOf = [list, list.items as z.core.JSONSchema.BaseSchema]
    },
  })
  // A section with nothing under it is null in YAML.
  const sections = Object.entries(properties).map(([name, section]) => [
    name,
    { description: SECTIONS[name], anyOf: [section, { type: 'null' }] },
  ])
  return { ...root, title: 'Egret tenant file', properties: Object.fromEntries(sections) }
}
