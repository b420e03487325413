// The commands that guard tools on the user's own machine.
import { type Command, InvalidArgumentError, Option } from 'commander'
import { UPSTREAM_NAME } from '../../core/names.ts'
import type { InstallOptions } from '../hook/install.ts'
import { PROTOCOLS } from '../hook/protocols.ts'
import type { HookOptions } from '../hook/run.ts'
import type { WrapOptions } from '../mcp/wrap.ts'
import { wholeNumber } from '../options.ts'

const MAX_WAIT_SECONDS = 3600

function serverName(text: string): string {
  if (!UPSTREAM_NAME.test(text)) throw new InvalidArgumentError('It must be 1 to 64 letters, digits, _ and -.')
  return text
}

function waitSeconds(text: string): number {
  if (wholeNumber(text) > MAX_WAIT_SECONDS) throw new InvalidArgumentError(`It may be at most ${MAX_WAIT_SECONDS}.`)
  return Number(text)
}

function asAgent(command: Command, defaultWait: number): Command {
  return command
    .option('--url <url>', "the tenant's URL (default: $EGRET_URL)")
    .option('--api-key <key>', "an agent's key (default: $EGRET_API_KEY)")
    .option(
      '--wait <seconds>',
      `how long to wait for a person before saying that a call is held, up to ${MAX_WAIT_SECONDS}`,
      waitSeconds,
      defaultWait,
    )
}

export function registerMcp(program: Command): void {
  asAgent(program.command('mcp'), 3)
    .description('Guard a stdio MCP server: start this in its place')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the command that starts the server')
    .option('--name <name>', "begins each tool's name, as in <name>.<tool> (default: from the command)", serverName)
    .option('--session <id>', "the session whose context calls join (default: the agent's standing session)")
    .action(async (command: string[], options: WrapOptions) => (await import('../mcp/wrap.ts')).wrap(command, options))
}

export function registerHook(program: Command): void {
  const product = new Option('--for <agent>', 'the coding agent').choices(Object.keys(PROTOCOLS)).default('claude-code')
  const hook = asAgent(program.command('hook'), 0)
    .description("Guard a coding agent: answer one of its hook's events, from standard input")
    .addOption(product)
    .configureHelp({ showGlobalOptions: true })
    .action(async (options: HookOptions) => (await import('../hook/run.ts')).hook(options))
  const editing = (name: 'install' | 'uninstall', description: string): Command =>
    hook
      .command(name)
      .description(description)
      .option('--user', "the user's settings, and not this folder's")
      .addOption(new Option('--settings <file>', 'this settings file').conflicts('user'))
      .option('--json', 'print JSON')
      .action(async (_, command: Command) =>
        (await import('../hook/install.ts'))[name](command.optsWithGlobals<InstallOptions>()),
      )
  editing('install', "Add the hooks to the coding agent's settings, and save the key apart from them").option(
    '--command <text>',
    'how the settings start Egret, such as "egret" in a shared file (default: its full path here)',
  )
  editing('uninstall', "Remove the hooks from the coding agent's settings")
}
