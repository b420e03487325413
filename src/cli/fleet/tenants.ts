import type { FleetTenant } from '../../core/wire/fleet.ts'
import type { TenantView } from '../../core/wire/tenants.ts'
import { type ConfirmOptions, confirm } from '../config/confirm.ts'
import type { ConnectionOptions } from '../options.ts'
import { remark, report, table } from '../terminal.ts'
import { Operator } from './operator.ts'

export async function list(options: ConnectionOptions & { search?: string }): Promise<void> {
  const tenants = await new Operator(options).list<FleetTenant>('/v1/fleet', { search: options.search })
  const rows = tenants.map(({ slug, template, calls, waiting_approvals, open_breakers, lag_seconds }) => [
    slug,
    template,
    ...[calls, waiting_approvals, open_breakers?.length].map((count) => String(count ?? '?')),
    lag_seconds === undefined ? '?' : `${lag_seconds} s`,
  ])
  const header = ['TENANT', 'TEMPLATE', 'CALLS IN 24 H', 'WAITING', 'OPEN BREAKERS', 'LAG']
  report(options, tenants, table(header, rows, 'There are no tenants.'))
  remark(...tenants.flatMap(({ slug, error }) => (error ? `${slug} could not be read: ${error}` : [])))
}

export async function remove(slug: string, options: ConfirmOptions): Promise<void> {
  const gateway = new Operator(options)
  const path = `/v1/tenants/${encodeURIComponent(slug)}`
  const { created_at } = await gateway.send<TenantView>('GET', path)
  const question = `Delete ${slug}, created ${created_at}, with its keys, sessions and log? It cannot be undone.`
  await confirm(options, [], question)
  report(options, await gateway.send('DELETE', path), [`Deleted the tenant ${slug}.`])
}
