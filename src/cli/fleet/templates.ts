import { groupBy } from '../../core/group.ts'
import type { FleetTenant } from '../../core/wire/fleet.ts'
import type { TemplateAdded, TemplateVersion } from '../../core/wire/tenants.ts'
import { RequestFailure } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { yamlLines } from '../source-file.ts'
import { readTemplateFile } from '../template-file.ts'
import { remark, report, table } from '../terminal.ts'
import { Operator } from './operator.ts'

export async function create(path: string, options: ConnectionOptions & { name?: string }): Promise<void> {
  const source = readTemplateFile(path)
  const name = options.name ?? source.name
  if (name === undefined) throw new CommandFailure(`${path}: has no name. Add one, or give --name.`, EXIT_MISUSE)
  const added = await new Operator(options)
    .send<TemplateAdded>('POST', '/v1/templates', { body: { name, ...source.body } })
    .catch((error: unknown) => {
      throw error instanceof RequestFailure && error.faults ? source.refuse(error.faults) : error
    })
  remark(...added.warnings.map((warning) => `Warning: ${source.locate(warning)}`))
  report(options, added, [`${path} is ${added.ref}.`])
}

export async function list(options: ConnectionOptions): Promise<void> {
  const gateway = new Operator(options)
  const [versions, tenants] = await Promise.all([
    gateway.list<TemplateVersion>('/v1/templates'),
    gateway.list<FleetTenant>('/v1/fleet', { activity: false }),
  ])
  const users = groupBy(tenants, ({ template }) => template)
  const data = versions.map((version) => ({ ...version, tenants: users.get(version.ref)?.length ?? 0 }))
  const rows = data.map(({ ref, created_at, tenants }) => [ref, created_at, String(tenants)])
  report(options, data, table(['TEMPLATE', 'CREATED', 'TENANTS'], rows, 'There are no templates.'))
}

async function newest(gateway: Operator, name: string): Promise<string> {
  const found = (await gateway.list<TemplateVersion>('/v1/templates')).findLast((version) => version.name === name)
  if (!found) throw new CommandFailure(`There is no template named ${name}.`)
  return found.ref
}

export async function show(ref: string, options: ConnectionOptions): Promise<void> {
  const gateway = new Operator(options)
  const template = await gateway.template(ref.includes('@') ? ref : await newest(gateway, ref))
  report(options, template, yamlLines(template))
}
