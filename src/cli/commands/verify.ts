import type { Command } from 'commander'
import { conclusionOf } from '../../core/verify/wording.ts'
import { witnessed } from '../options.ts'
import type { VerifyFiles } from '../verify-files.ts'

const EXIT_CODES = { sound: 0, unsound: 1, not_a_bundle: 1, unsupported: 2, unsettled: 2 } as const

async function verify(bundle: string | undefined, options: VerifyFiles & { json?: true }): Promise<void> {
  const [{ verifyFiles }, { summarise }] = await Promise.all([
    import('../verify-files.ts'),
    import('../verify-summary.ts'),
  ])
  const report = await verifyFiles(bundle, options)
  console.log(options.json ? JSON.stringify(report, null, 2) : summarise(report))
  process.exitCode = EXIT_CODES[conclusionOf(report)]
}

export function registerVerify(program: Command): void {
  witnessed(program.command('verify'))
    .description('Check exported evidence offline')
    .argument('[bundle]', "a bundle, the console's ZIP or a proof file; - reads a bundle from standard input")
    .requiredOption('--keys <file>', "the tenant's jwks.json, from a source that you trust")
    .option('--checkpoint <file>', 'a checkpoint saved earlier, which the log must extend')
    .option('--receipt <file>', 'receipts, or action answers; may be repeated', (file, files: string[] = []) => [
      ...files,
      file,
    ])
    .option('--json', 'print the report as JSON')
    .addHelpText(
      'after',
      '\nWith --receipt and no bundle, only the signatures of the receipts are checked.' +
        '\nExits 0 when the evidence is sound, 1 when it is not, and 2 on misuse, an unknown version, or' +
        '\na receipt or checkpoint that the bundle does not reach, or records that witnesses have not cosigned yet.',
    )
    .action(verify)
}
