import { tenantFileSchema } from '../../src/core/config/tenant-file.ts'
import type { Role } from '../../src/core/evidence/record.ts'
import { errorSchema } from '../../src/core/wire/common.ts'
import { type Field, fieldsOf, type Place, type Reference } from './fields.ts'
import { anchorOf, code, literal, page, sentence, series, table } from './markdown.ts'
import { DEFAULT_BODY_BYTES, DEFAULT_DEPTH, nameOf, type Route, routeGroups } from './routes.ts'
import { schemaOf } from './schema.ts'
import { TENANT_FILE_PAGE } from './tenant-file.ts'

export const API_PAGE = 'api.md'
const TENANT_FILE = `[a tenant file](${TENANT_FILE_PAGE}), as JSON`

const ROLES: Record<Role, [credential: string, rights: string]> = {
  operator: ['`EGRET_OPERATOR_KEY`', 'Create and delete tenants, and write templates. It is also `admin` of each.'],
  admin: [
    'API key or JWT',
    'Change the tenant file, keys, secrets and stops. It cannot call a tool or approve a call.',
  ],
  platform: ['API key', "Act for any agent, state a user's request, and relay a person's answer."],
  agent: ['API key, JWT or session token', "Call tools. The credential's name is the agent."],
  approver: ['API key or JWT', 'Read held calls and answer them.'],
  auditor: ['API key or JWT', 'Read actions, evidence and controls.'],
}

function size(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${Number((bytes / 2 ** 20).toFixed(1))} MiB`
}

const INTRODUCTION = `\`\`\`sh
curl "$EGRET_URL/v1/actions" -H "Authorization: Bearer $EGRET_API_KEY" \\
  -d '{"tool": "crm.get_customer", "args": {"id": 7}}'
\`\`\`

A path follows the tenant's URL, such as \`https://egret.example/t/acme\`, unless it is said to be at the gateway's root.
Success is always 200, and so is a call that the policy refuses. A body is JSON, of at most ${size(DEFAULT_BODY_BYTES)} and ${DEFAULT_DEPTH} levels unless its
route says otherwise. A *time* is in ISO 8601, such as \`2030-01-31T12:00:00Z\`, and a *duration* is a whole number and a
unit, such as \`30s\` or \`90d\`. \`GET /openapi.json\` gives all of this as OpenAPI 3.1.

Send a credential as \`Authorization: Bearer …\`. It has one of these roles:`

function rolesOf({ roles, sessionTokens }: Route): string {
  if (!roles) return 'Anyone may call it, with no credential.'
  return `For ${series(roles.map(code), 'and')}${sessionTokens === false ? ', but not with a session token' : ''}.`
}

function bodyLimitsOf({ isReport, maxBodyBytes, maxDepth }: Route): string {
  if (isReport) return 'No report is refused for the size of its result.'
  const limits = [maxBodyBytes && size(maxBodyBytes), maxDepth && `${maxDepth} levels`].flatMap((limit) => limit || [])
  return limits.length > 0 ? `The body may be ${series(limits, 'and')}.` : ''
}

function parameterTables(reference: Reference, route: Route, place: Place): string[] {
  const inPath = route.params ? fieldsOf(schemaOf(route.params)) : []
  for (const [, name] of route.path.matchAll(/\{(\w+)/g)) {
    if (!inPath.some(({ path }) => path === name)) reference.missing.push(`${API_PAGE}: ${place.heading}: ${name}`)
  }
  const headers = Object.entries(route.headers ?? {}).map(
    ([path, description]): Field => ({ path, schema: { type: 'string', description }, isRequired: false }),
  )
  return [
    reference.inputTable('In the path', inPath, place),
    reference.inputTable('In the query', route.query ? fieldsOf(schemaOf(route.query)) : [], place),
    reference.inputTable('Header', headers, place),
  ]
}

function bodyOf(reference: Reference, route: Route, place: Place): string {
  const body = route.body ?? route.documentedBody
  if (!body) return ''
  if (body === tenantFileSchema) return `The body is ${TENANT_FILE}.`
  const object = schemaOf(body)
  const earlier = reference.earlierListing(object, place)
  if (earlier) return `The body is like ${earlier}.`
  return reference.inputTable('In the body', reference.flatten(fieldsOf(object), place), place)
}

function answerOf(reference: Reference, { response, produces }: Route, place: Place): string {
  if (!response) return produces ? `The answer is ${code(produces)}.` : ''
  if (response === tenantFileSchema) return `The answer is ${TENANT_FILE}.`
  const object = schemaOf(response)
  const earlier = reference.earlierListing(object, place)
  if (earlier) return `The answer is like ${earlier}.`
  return reference.answerTable(reference.flatten(fieldsOf(object), place), place)
}

function routePart(reference: Reference, route: Route): string[] {
  const place = { file: API_PAGE, heading: code(nameOf(route)) }
  const facts = [
    sentence(reference.described(route.summary, `${API_PAGE}: ${place.heading}`)),
    rolesOf(route),
    route.scope === 'root' ? "It is at the gateway's root." : '',
    bodyLimitsOf(route),
  ]
  return [
    `### ${place.heading}`,
    literal(facts.filter(Boolean).join(' ')),
    ...parameterTables(reference, route, place),
    bodyOf(reference, route, { ...place, part: 'the body of' }),
    answerOf(reference, route, { ...place, part: 'the answer to' }),
  ]
}

function groupPart(reference: Reference, title: string, routes: Route[]): string[] {
  const contents = routes.map((route) => [
    `[${code(nameOf(route))}](${anchorOf(nameOf(route))})`,
    route.summary.split('. ')[0] ?? '',
    route.roles?.join(', ') ?? 'anyone',
  ])
  return [
    `## ${title}`,
    table(['Route', 'Description', 'Roles'], contents),
    ...routes.flatMap((route) => routePart(reference, route)),
  ]
}

export function apiPage(reference: Reference): string {
  const errors = { file: API_PAGE, heading: 'Errors' }
  const titles = [...Object.keys(routeGroups), errors.heading]
  return page('The HTTP API', 'the routes in `src/doors/api` and the schemas in `src/core/wire`', [
    INTRODUCTION,
    table(
      ['Role', 'Credential', 'May'],
      Object.entries(ROLES).map(([role, cells]) => [code(role), ...cells]),
    ),
    titles.map((title) => `- [${title}](${anchorOf(title)})`).join('\n'),
    ...Object.entries(routeGroups).flatMap(([title, routes]) => groupPart(reference, title, routes)),
    `## ${errors.heading}`,
    'A request that is not taken gets a status of 400 or more, and this answer.',
    reference.answerTable(reference.flatten(fieldsOf(schemaOf(errorSchema)), errors), errors),
  ])
}
