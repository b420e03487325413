import { MAX_TENANT_FILE_BYTES, MAX_TENANT_FILE_DEPTH, tenantFileSchema } from '../../src/core/config/tenant-file.ts'
import { fieldsOf, objectIn, type Reference } from './fields.ts'
import { anchorOf, code, literal, page, table } from './markdown.ts'
import { limitsOf, type Schema, schemaOf } from './schema.ts'

export const TENANT_FILE_PAGE = 'tenant-file.md'
const FIELDS_WORTH_A_HEADING = 7

const INTRODUCTION = `One file, in YAML or JSON, configures a tenant. \`egret init\` starts one, \`egret check\` finds its faults, and
\`egret apply\` puts it in force.

\`\`\`yaml
perimeter: { domains: [acme.example], amounts: minor }
upstreams:
  pay: { mcp: "https://pay.acme.example/mcp", headers: { authorization: { secret: pay-token } } }
policy:
  rules:
    - { id: big-refunds, match: { tool: pay.refund, amount_over: 50000 }, verdict: step_up }
\`\`\`

Every section is optional, and an unknown field is a fault. The file holds no secret: it names one, and
\`egret secrets set\` sets it. It may be ${MAX_TENANT_FILE_BYTES / 2 ** 20} MiB and ${MAX_TENANT_FILE_DEPTH} levels deep.

In the tables, \`[]\` stands for each item of a list, and \`<name>\` for each name that you choose in a map. A *duration* is a
whole number and a unit: \`500ms\`, \`30s\`, \`30m\`, \`12h\` or \`90d\`. In a *pattern*, \`*\` is any run of characters. A required
field is needed only where the object around it is given.`

/** The table of an object's fields, and then a part of its own for each large object inside it. */
function parts(reference: Reference, object: Schema, path: string, heading: string): string[] {
  const place = { file: TENANT_FILE_PAGE, heading }
  const apart: [Schema, string][] = []
  const fields = reference.flatten(fieldsOf(object), place, (inner, innerPath) => {
    if (fieldsOf(inner).length < FIELDS_WORTH_A_HEADING) return undefined
    const whole = `${path}.${innerPath}`
    const earlier = reference.earlierListing(inner, { ...place, heading: code(whole) })
    if (!earlier) apart.push([inner, whole])
    return `See ${earlier ?? `[${code(whole)}](${anchorOf(whole)})`}.`
  })
  return [
    reference.inputTable('Field', fields, place),
    ...apart.flatMap(([inner, whole]) => [`### ${code(whole)}`, ...parts(reference, inner, whole, code(whole))]),
  ]
}

/** How a section that is no plain object holds its entries. */
function entriesOf(section: Schema): string {
  if (section.properties) return ''
  const limits = limitsOf(section).map((limit) => ` of ${limit}`)
  return `It is a ${section.type === 'array' ? 'list' : 'map'}${limits.join('')}, and each entry has these fields.`
}

export function tenantFilePage(reference: Reference): string {
  const sections = fieldsOf(schemaOf(tenantFileSchema)).map(({ path: name, schema }) => ({
    name,
    schema,
    inner: objectIn(schema, name),
    description: reference.described(schema.description, `${TENANT_FILE_PAGE}: ${name}`),
  }))
  const contents = sections.map(({ name, inner, description }) =>
    inner ? [`[${code(name)}](${anchorOf(name)})`, description.split(/(?<=\.) /)[0] ?? ''] : [code(name), description],
  )
  return page('The tenant file', 'the schemas in `src/core/config`', [
    INTRODUCTION,
    table(['Section', 'Description'], contents),
    ...sections.flatMap(({ name, schema, inner, description }) =>
      inner
        ? [
            `## ${code(name)}`,
            literal(`${description} ${entriesOf(schema)}`.trim()),
            ...parts(reference, inner.object, inner.path, code(name)),
          ]
        : [],
    ),
  ])
}
