import { statSync } from 'node:fs'
import type { Command } from 'commander'
import type { ApplyOptions } from '../admin/apply.ts'
import type { CheckOptions } from '../admin/check.ts'
import type { InitOptions } from '../admin/init.ts'
import type { ImportOptions } from '../openapi/import.ts'
import { connected, DEFAULT_TENANT_FILE, repeated, TEMPLATE_HELP } from '../options.ts'

const FILE_HELP = 'the tenant file, in YAML or JSON'

export function registerTenantFile(program: Command): void {
  program
    .command('init')
    .description('Write a commented tenant file to start from')
    .argument('[file]', FILE_HELP, DEFAULT_TENANT_FILE)
    .option('--url <url>', "a tenant's URL, whose gateway serves editors the schema (default: $EGRET_URL)")
    .option('--force', 'replace the file if it exists')
    .option('--json', 'print JSON')
    .action(async (file: string, options: InitOptions) => (await import('../admin/init.ts')).init(file, options))

  connected(program, 'check', "Find a tenant file's faults, run its tests and, given a gateway, check its tool names")
    .argument('[file]', FILE_HELP, DEFAULT_TENANT_FILE)
    .option('--template <file>', TEMPLATE_HELP)
    .option('--strict', 'exit 1 on a warning too')
    .addHelpText('after', '\nExits 0 when the file is valid, 1 when it is not, and 2 when it cannot be read.')
    .action(async (file: string, options: CheckOptions) => (await import('../admin/check.ts')).check(file, options))

  connected(program, 'apply', 'Show how a tenant file differs from the one in force, and put it in force')
    .argument('[file]', `${FILE_HELP}, or a folder of them, each named after its tenant`, DEFAULT_TENANT_FILE)
    .option('-y, --yes', 'apply without asking; needed where there is no terminal')
    .option('--dry-run', 'only show the difference')
    .addHelpText('after', "\nWith the operator's key, a tenant that does not exist is created.")
    .action(async (file: string, options: ApplyOptions) =>
      statSync(file, { throwIfNoEntry: false })?.isDirectory()
        ? (await import('../fleet/apply-folder.ts')).applyFolder(file, options)
        : (await import('../admin/apply.ts')).apply(file, options),
    )

  program
    .command('import')
    .description("Make a tenant file from an API's description")
    .command('openapi')
    .description('Turn an OpenAPI document into an HTTP upstream with catalogue entries')
    .argument('<document>', 'an OpenAPI 3.0, 3.1 or Swagger 2.0 file, in YAML or JSON')
    .option('--name <name>', "the upstream's name, which begins each tool's (default: from the document's title)")
    .option('--server <url>', "the API's base URL (default: the document's first server)")
    .option('--tag <tag>', 'only operations with this tag; may be repeated', repeated)
    .option('--operation <pattern>', 'only these operationIds, with * for any run; may be repeated', repeated)
    .option('--client-id <id>', "the gateway's client id, where the API takes OAuth client credentials")
    .option('-o, --output <file>', 'write this file, and not to standard output')
    .option('--force', 'replace the file if it exists')
    .option('--json', 'write JSON, and not YAML')
    .addHelpText('after', '\nWhat cannot be expressed is listed on standard error, with its line in the document.')
    .action(async (document: string, options: ImportOptions) =>
      (await import('../openapi/import.ts')).importOpenApi(document, options),
    )
}
