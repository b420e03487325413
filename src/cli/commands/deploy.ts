import { type Command, InvalidArgumentError, Option } from 'commander'
import { JURISDICTIONS } from '../../core/jurisdiction.ts'
import type { DeployOptions } from '../deploy/deploy.ts'
import { repeated } from '../options.ts'

/** It begins the names of queues and a bucket, which may have 63 characters. */
function workerName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/.test(text)) return text
  throw new InvalidArgumentError('It must be up to 40 lower-case letters, digits and inner hyphens.')
}

function hostName(text: string): string {
  if (/^([a-z0-9-]+\.)+[a-z0-9-]+$/i.test(text)) return text.toLowerCase()
  throw new InvalidArgumentError('It must be a host name, such as egret.acme.example.')
}

export function registerDeploy(program: Command): void {
  program
    .command('deploy')
    .description('Deploy to Cloudflare, creating the storage and secrets that are missing; safe to run again')
    .option('--name <name>', "the Worker's name, which begins those of its storage (default: egret)", workerName)
    .option('--domain <host>', 'serve on this domain of yours, and not on workers.dev', hostName)
    .option('--keyring <file>', 'where a first deployment keeps its keyring, or finds it (default: NAME.keyring)')
    .option(
      '--vpc-service <NAME=id>',
      'bind this Workers VPC service, for private upstreams; may be repeated',
      repeated,
    )
    .option('--service <NAME=worker>', 'bind this Worker of the same account; may be repeated', repeated)
    .option('--grant <NAME=tenant>', "let this tenant's upstreams use that binding; may be repeated", repeated)
    .addOption(
      new Option('--jurisdiction <name...>', 'make and bind a bucket for tenants in this jurisdiction').choices(
        JURISDICTIONS,
      ),
    )
    .option('--dry-run', 'check the bundle and the settings, without reaching Cloudflare')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nSign in first with `npx wrangler login`, or set CLOUDFLARE_API_TOKEN.')
    .action(async (options: DeployOptions) => (await import('../deploy/deploy.ts')).deploy(options))
}
