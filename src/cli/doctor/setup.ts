// Whether the deployment has what it needs before any call.
import type { Page } from '../../core/wire/common.ts'
import type { BindingsReport } from '../../core/wire/diagnostics.ts'
import type { TenantView } from '../../core/wire/tenants.ts'
import { LOOPBACK, RequestFailure } from '../connection.ts'
import { several } from '../terminal.ts'
import { type Check, Fault, READ_THE_LOG } from './check.ts'

const TENANTS_TRIED = 10

/** Passes a refusal with this code on as a fault with its own remedy. */
function remedyFor(code: string, remedy: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof RequestFailure && error.code === code ? new Fault(error.message, remedy) : error
  }
}

export const secrets: Check = {
  name: 'secrets',
  needs: [],
  async run({ gateway }) {
    const { status } = await gateway
      .send<{ status?: string }>('GET', '/healthz')
      .catch(remedyFor('not_configured', '`egret deploy` makes a secret that is missing, and keeps those that exist.'))
    if (status !== 'ok') throw new Fault(`The answer from ${gateway.url} is not a gateway's.`)
    return 'The gateway answers, and has an operator key and a keyring.'
  },
  remedy:
    'Check the URL. A new domain can take some minutes to answer, and Cloudflare Access must let this request through.',
}

export const operator: Check = {
  name: 'operator',
  needs: ['secrets'],
  async run({ gateway }) {
    // Storage is reached only with the right key, and the next checks say more about its failure.
    await gateway.send('GET', '/v1/tenants', { query: { limit: 1 } }).catch((error: RequestFailure) => {
      if (error.code !== 'storage_unavailable') throw error
    })
    return "The key is the operator's."
  },
  remedy:
    'Set EGRET_OPERATOR_KEY to the key that `egret deploy` printed. ' +
    'If it is lost, set a new one with `npx wrangler secret put EGRET_OPERATOR_KEY`.',
}

export const bindings: Check = {
  name: 'bindings',
  needs: ['operator'],
  async run({ gateway }) {
    const report = await gateway
      .send<BindingsReport>('POST', '/v1/diagnostics/bindings')
      .catch(remedyFor('route_not_found', 'The gateway is older than this command. Upgrade it with `egret deploy`.'))
    const faulty = report.bindings.filter(({ status }) => status !== 'ok')
    if (faulty.length > 0) throw new Fault(`${faulty.map(({ name, status }) => `${name} is ${status}`).join(', ')}.`)
    if (report.allows_loopback && !LOOPBACK.test(new URL(gateway.url).hostname)) {
      throw new Fault(
        'EGRET_ALLOW_LOOPBACK is set, which allows loopback upstreams, a short operator key and published test keys.',
        'Remove that variable from the Worker. It is only for `egret dev`, which must not be reachable from outside.',
      )
    }
    return `All ${report.bindings.length} are there, and KV and each bucket answer.`
  },
  remedy:
    "Run `egret deploy` again, with `--jurisdiction eu` for LOG_EU. In a wrangler project of your own, copy the bindings of the package's wrangler.toml.",
}

export const keyring: Check = {
  name: 'keyring',
  needs: ['operator'],
  async run({ gateway }) {
    const { data } = await gateway.send<Page<TenantView>>('GET', '/v1/tenants', { query: { limit: TENANTS_TRIED } })
    let opened = 0
    for (const { slug } of data) {
      try {
        await gateway.send('GET', `/t/${slug}/v1/whoami`)
        opened++
      } catch (error) {
        const { code, message } = error as RequestFailure
        const remedy = 'Add the key that wrapped this tenant to EGRET_KEYRING again. It was first kept in NAME.keyring.'
        if (code === 'keyring_mismatch') throw new Fault(`${slug}: ${message}`, remedy)
        // A tenant may have been deleted since it was listed.
        if (code !== 'tenant_not_found') throw error
      }
    }
    return opened === 0
      ? 'There is no earlier tenant for it to open.'
      : `It opens the ${several(opened, 'tenant')} tried.`
  },
  remedy: READ_THE_LOG,
}

export const creation: Check = {
  name: 'tenant',
  needs: ['operator'],
  async run({ tenant }) {
    await tenant.create()
    return `Created ${tenant.slug}, with a policy and two keys.`
  },
  remedy: READ_THE_LOG,
}

export const removal: Check = {
  name: 'removal',
  needs: [],
  async run({ gateway, tenant }) {
    await tenant.remove().catch((error: Error) => {
      const remedy = `Send DELETE ${gateway.url}/v1/tenants/${tenant.slug} with the operator's key.`
      throw new Fault(`${tenant.slug} may be left. ${error.message}`, remedy)
    })
    return `Removed ${tenant.slug}.`
  },
  remedy: READ_THE_LOG,
}
