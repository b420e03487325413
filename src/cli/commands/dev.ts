import { type Command, InvalidArgumentError } from 'commander'
import { TENANT_SLUG } from '../../core/names.ts'
import { requireRecentNode } from '../runtime.ts'

interface DevOptions {
  port: number
  state: string
  quiet?: true
  tenant?: string
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('A port is 0 to 65535.')
  return Number(text)
}

function parseSlug(text: string): string {
  if (!TENANT_SLUG.test(text)) throw new InvalidArgumentError('A slug is 1 to 63 lower-case letters, digits and -.')
  return text
}

async function dev({ port, state, quiet, tenant }: DevOptions): Promise<void> {
  requireRecentNode('dev')
  const { startLocalGateway, untilSignalled } = await import('../local-gateway.ts')
  const gateway = await startLocalGateway({ port, stateDir: state, onLog: quiet ? () => undefined : console.log })
  const signalled = untilSignalled()
  console.log(`Egret is ready at ${gateway.url}`)
  console.log(`Operator key: ${gateway.operatorKeyFile ? `in ${gateway.operatorKeyFile}` : 'from EGRET_OPERATOR_KEY'}`)
  try {
    if (tenant) {
      const { starterTenant } = await import('../starter-tenant.ts')
      const { url, agentKey, approverKey } = await starterTenant(
        `${gateway.url}/t/${tenant}`,
        gateway.operatorKey,
        state,
      )
      console.log(`EGRET_URL=${url}\nEGRET_API_KEY=${agentKey}\nApprover key, for ${url}/console: ${approverKey}`)
    }
    await signalled
  } finally {
    await gateway.close()
  }
}

export function registerDev(program: Command): void {
  program
    .command('dev')
    .description('Serve the gateway on 127.0.0.1, with loopback upstreams allowed')
    .option('--port <number>', 'the port to listen on; 0 takes any free one', parsePort, 8787)
    .option('--state <folder>', 'where tenants, logs and generated keys are kept', '.egret')
    .option('--tenant <slug>', "create this tenant if it is new, and print an agent's key and an approver's", parseSlug)
    .option('--quiet', "leave out the gateway's log lines")
    .addHelpText('after', '\nThe operator key is EGRET_OPERATOR_KEY if that is set, and is otherwise generated once.')
    .action(dev)
}
