import type { Command } from 'commander'
import { EgretError } from '../../core/errors.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { connected, DEFAULT_TENANT_FILE, TEMPLATE_HELP, wholeNumber } from '../options.ts'
import type { ExplainOptions } from '../policy/explain.ts'
import type { ReplayOptions } from '../policy/replay.ts'
import type { SuggestOptions } from '../policy/suggest.ts'
import type { TestOptions } from '../policy/test.ts'

async function asMisuse(work: () => Promise<void>): Promise<void> {
  try {
    await work()
  } catch (error) {
    throw error instanceof EgretError ? new CommandFailure(error.message, EXIT_MISUSE) : error
  }
}

export function registerPolicy(program: Command): void {
  const policy = program.command('policy').description('Write, test and try a policy')

  policy
    .command('explain')
    .description('Decide one call, and show its dimensions, its anchors and the rules that matched')
    .argument('<tool>', "the tool's name")
    .argument('[args]', 'its arguments: JSON, or @FILE', '{}')
    .option('-c, --config <file>', 'the tenant file (default: an empty one)')
    .option('--template <file>', TEMPLATE_HELP)
    .option('--agent <name>', 'the agent that calls', 'agent')
    .option('--request <text>', 'what the user asked for')
    .option('--earlier <json>', 'the calls that ran before: [{tool, args, result}], or @FILE')
    .option('--labels <json>', "the principal's labels")
    .option('--signals <json>', 'the signals that a platform states')
    .option('--json', 'print JSON')
    .action((tool: string, args: string, options: ExplainOptions) =>
      asMisuse(async () => console.log((await import('../policy/explain.ts')).explain(tool, args, options))),
    )

  policy
    .command('test')
    .description("Run a tenant file's tests")
    .argument('[file]', 'the tenant file', DEFAULT_TENANT_FILE)
    .option('--template <file>', TEMPLATE_HELP)
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExits 1 when a test fails, and when the file has none.')
    .action((file: string, options: TestOptions) =>
      asMisuse(async () => (await import('../policy/test.ts')).test(file, options)),
    )

  policy
    .command('replay')
    .description('List the recorded calls whose verdict a tenant file would change, and those it cannot judge')
    .argument('<bundle>', 'an evidence bundle')
    .argument('<file>', 'the tenant file to try')
    .option('--template <file>', TEMPLATE_HELP)
    .option('--fail-on-change', 'exit 1 when a verdict would change or cannot be judged')
    .option('--json', 'print JSON')
    .action((bundle: string, file: string, options: ReplayOptions) =>
      asMisuse(async () => (await import('../policy/replay.ts')).replay(bundle, file, options)),
    )

  connected(policy, 'suggest', "Write a catalogue and least-privilege rules to review, from a tenant's tools and calls")
    .option('--days <count>', 'how many days of calls to read', wholeNumber, 30)
    .action(async (options: SuggestOptions) => (await import('../policy/suggest.ts')).suggest(options))
}
