import { type Command, InvalidArgumentError, Option } from 'commander'
import type { ConfirmOptions } from '../config/confirm.ts'
import type { RolloutOptions } from '../fleet/rollout.ts'
import { type ConnectionOptions, repeated, wholeNumber } from '../options.ts'

const DEFAULT_RECORDS = 5000
const MAX_RECORDS = 50_000

/** A subcommand that only the operator can run. */
function operating(parent: Command, usage: string, description: string, isDefault = false): Command {
  return parent
    .command(usage, { isDefault })
    .description(description)
    .optionsGroup('Connection:')
    .option('--url <url>', "the gateway's URL, or any tenant's (default: $EGRET_URL)")
    .option('--api-key <key>', "the operator's key (default: $EGRET_OPERATOR_KEY)")
    .optionsGroup('Options:')
    .option('--json', 'print JSON')
}

function percentage(text: string): number {
  // A bare 10 could mean ten tenants, and 0.1 a tenth of them.
  const share = /^\d+(\.\d+)?%$/.test(text) ? Number.parseFloat(text) : 0
  if (share > 0 && share <= 100) return share
  throw new InvalidArgumentError('It must be a percentage up to 100%, such as 10%.')
}

function recordCount(text: string): number {
  const count = wholeNumber(text)
  if (count >= 1 && count <= MAX_RECORDS) return count
  throw new InvalidArgumentError(`It must be from 1 to ${MAX_RECORDS}.`)
}

export function registerTemplates(program: Command): void {
  const templates = program.command('templates').description('Keep what many tenants share, and move them to a version')

  operating(templates, 'create', "Add a template's next version. No tenant moves")
    .argument('<file>', 'the template, in YAML or JSON')
    .option('--name <name>', "its name (default: the file's `name`)")
    .action(async (file: string, options: ConnectionOptions & { name?: string }) =>
      (await import('../fleet/templates.ts')).create(file, options),
    )

  operating(templates, 'list', 'List every version, with how many tenants extend it', true).action(
    async (options: ConnectionOptions) => (await import('../fleet/templates.ts')).list(options),
  )

  operating(templates, 'show', 'Print a version, as `create` and --template take it')
    .argument('<template>', 'a version such as baseline@2, or a name for its newest')
    .action(async (ref: string, options: ConnectionOptions) =>
      (await import('../fleet/templates.ts')).show(ref, options),
    )

  operating(templates, 'rollout', "Move the tenants on a template's earlier versions to this one")
    .argument('<template>', 'the version, such as baseline@2')
    .option('--dry-run', "only check each tenant, and show which of its recent calls' verdicts would change")
    .option('--records <count>', "how many of each log's newest records a dry run reads", recordCount, DEFAULT_RECORDS)
    .option('--share <percent>', 'stop once this share of them is on the version, such as 10%', percentage)
    .addOption(
      new Option('--tenant <slug>', 'only this tenant; may be repeated')
        .argParser<string[]>(repeated)
        .conflicts('share'),
    )
    .option('--from <template>', 'move those on this version, or on any version of this name, instead')
    .addOption(
      new Option('--back', 'return those that a rollout moved here to where each came from').conflicts([
        'share',
        'from',
      ]),
    )
    .option('-y, --yes', 'move without asking; needed where there is no terminal')
    .addHelpText('after', '\nTo resume, run it again. Exits 1 when a tenant could not be moved; the others still are.')
    .action(async (ref: string, options: RolloutOptions) => (await import('../fleet/rollout.ts')).rollout(ref, options))
}

export function registerTenants(program: Command): void {
  const tenants = program.command('tenants').description('List and delete tenants')

  operating(tenants, 'list', 'List tenants, with their template, calls, waiting approvals, open breakers and lag', true)
    .option('--search <text>', 'only those whose slug holds this')
    .action(async (options: ConnectionOptions & { search?: string }) =>
      (await import('../fleet/tenants.ts')).list(options),
    )

  operating(tenants, 'delete', 'Delete a tenant with its keys, sessions and log. It cannot be undone')
    .argument('<slug>', "the tenant's slug")
    .option('-y, --yes', 'delete without asking; needed where there is no terminal')
    .action(async (slug: string, options: ConfirmOptions) =>
      (await import('../fleet/tenants.ts')).remove(slug, options),
    )
}
