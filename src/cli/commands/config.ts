import type { Command } from 'commander'
import type { ConfirmOptions } from '../config/confirm.ts'
import { type ConnectionOptions, connected, DEFAULT_TENANT_FILE, wholeNumber } from '../options.ts'

const YES_HELP = 'do it without asking; needed where there is no terminal'

const history = (): Promise<typeof import('../config/history.ts')> => import('../config/history.ts')
const candidates = (): Promise<typeof import('../config/candidate.ts')> => import('../config/candidate.ts')

export function registerConfig(program: Command): void {
  const config = program
    .command('config')
    .description("Try a tenant file on real calls, and go through a file's history")

  connected(config, 'history', 'List the revisions of the tenant file, with who applied each')
    .option('--limit <count>', 'how many to list, up to 1000', wholeNumber, 50)
    .action(async (options: ConnectionOptions & { limit: number }) => (await history()).list(options))

  connected(config, 'show', 'Print a revision of the tenant file')
    .argument('[revision]', 'its number (default: the one in force)', wholeNumber)
    .action(async (revision: number | undefined, options: ConnectionOptions) =>
      (await history()).show(revision, options),
    )

  connected(config, 'diff', 'Show how two revisions differ')
    .argument('[from]', 'a revision (default: the one before that in force)', wholeNumber)
    .argument('[to]', 'a revision (default: the one in force)', wholeNumber)
    .action(async (from: number | undefined, to: number | undefined, options: ConnectionOptions) =>
      (await history()).diff(from, to, options),
    )

  connected(config, 'rollback', 'Put an earlier revision back in force')
    .argument('[revision]', 'its number (default: the one before that in force)', wholeNumber)
    .option('-y, --yes', YES_HELP)
    .action(async (revision: number | undefined, options: ConfirmOptions) =>
      (await history()).rollback(revision, options),
    )

  connected(config, 'monitor', 'Show the calls whose verdict the rules in `mode: monitor` would have changed')
    .option('--since <time>', 'an ISO 8601 date or time (default: seven days ago)')
    .action(async (options: ConnectionOptions & { since?: string }) => (await candidates()).monitor(options))

  const candidate = config.command('candidate').description('Have a tenant file judge real calls, and enforce nothing')

  connected(candidate, 'put', 'Propose a tenant file, in place of any other candidate')
    .argument('[file]', 'the tenant file, in YAML or JSON', DEFAULT_TENANT_FILE)
    .action(async (file: string, options: ConnectionOptions) => (await candidates()).put(file, options))

  connected(candidate, 'show', 'Show what the candidate changes, and the calls whose verdict differs').action(
    async (options: ConnectionOptions) => (await candidates()).show(options),
  )

  connected(candidate, 'promote', 'Put the candidate in force')
    .option('-y, --yes', YES_HELP)
    .action(async (options: ConfirmOptions) => (await candidates()).promote(options))

  connected(candidate, 'drop', 'Drop the candidate').action(async (options: ConnectionOptions) =>
    (await candidates()).drop(options),
  )
}
