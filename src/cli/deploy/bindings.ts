// The bindings through which a deployment reaches private upstreams, and the tenants that may use each.
import { BINDING_NAME } from '../../core/config/bindings.ts'
import { TENANT_SLUG } from '../../core/names.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { WranglerFile } from '../wrangler-file.ts'

export interface BindingOptions {
  vpcService?: string[]
  service?: string[]
  grant?: string[]
}

function pairsOf(flag: string, given: string[] = [], value: RegExp, valueName: string): [string, string][] {
  return given.map((text) => {
    const [name = '', rest = '', extra] = text.split('=')
    if (BINDING_NAME.test(name) && value.test(rest) && extra === undefined) return [name, rest]
    throw new CommandFailure(`${flag} ${text}: must be NAME=${valueName}, with NAME in capitals.`, EXIT_MISUSE)
  })
}

/** Wrangler itself refuses a name that is given twice, or that one of the gateway's own bindings has. */
export function bindingSettings(options: BindingOptions, file: WranglerFile): Partial<WranglerFile> {
  const vpc = pairsOf('--vpc-service', options.vpcService, /^[\da-f-]{32,36}$/i, 'SERVICE_ID')
  const services = pairsOf('--service', options.service, /^[\w-]+$/, 'WORKER')
  const grants = pairsOf('--grant', options.grant, TENANT_SLUG, 'TENANT')
  const [unbound] = grants.find(([name]) => ![...vpc, ...services].some(([bound]) => bound === name)) ?? []
  if (unbound)
    throw new CommandFailure(`--grant names ${unbound}, and no --vpc-service or --service does.`, EXIT_MISUSE)
  return {
    ...(vpc.length > 0 && { vpc_services: vpc.map(([binding, service_id]) => ({ binding, service_id })) }),
    ...(services.length > 0 && { services: services.map(([binding, service]) => ({ binding, service })) }),
    ...(grants.length > 0 && {
      vars: { ...file.vars, EGRET_BINDING_GRANTS: grants.map((grant) => grant.join('=')).join() },
    }),
  }
}
