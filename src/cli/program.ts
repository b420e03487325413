// Each command is `registerX(program)` in `commands/`, and imports what is heavy only when it runs.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command, CommanderError } from 'commander'
import { registerApprovals, registerExport, registerTail } from './commands/activity.ts'
import { registerConfig } from './commands/config.ts'
import { registerConnections } from './commands/connections.ts'
import { registerDeploy } from './commands/deploy.ts'
import { registerDev } from './commands/dev.ts'
import { registerDoctor } from './commands/doctor.ts'
import { registerTemplates, registerTenants } from './commands/fleet.ts'
import { registerKeys } from './commands/keys.ts'
import { registerHook, registerMcp } from './commands/local.ts'
import { registerMonitor } from './commands/monitor.ts'
import { registerPolicy } from './commands/policy.ts'
import { registerSecrets } from './commands/secrets.ts'
import { registerStop } from './commands/stop.ts'
import { registerTenantFile } from './commands/tenant-file.ts'
import { registerVerify } from './commands/verify.ts'
import { registerVerifyDeeds } from './commands/verify-deeds.ts'
import { registerWitnesses } from './commands/witnesses.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'
import { PACKAGE_ROOT } from './package-root.ts'

const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Run a gateway:': [registerDev, registerDeploy, registerDoctor],
  'Set up a tenant:': [
    registerTenantFile,
    registerConfig,
    registerPolicy,
    registerKeys,
    registerSecrets,
    registerConnections,
  ],
  'Run many tenants:': [registerTemplates, registerTenants],
  'Guard tools on this machine:': [registerMcp, registerHook],
  'Watch and step in:': [registerTail, registerApprovals, registerStop],
  'Evidence:': [registerExport, registerVerify, registerMonitor, registerWitnesses, registerVerifyDeeds],
}

const AFTERWORD = `
Commands that talk to a gateway read EGRET_URL, and EGRET_API_KEY or else EGRET_OPERATOR_KEY.
Exits 0 on success, 1 on a failure or a refusal, and 2 on misuse.`

/** An unset shell variable makes one, and in a URL's path it would name another route. */
function refuseEmptyArguments(command: Command): void {
  const empty = command.registeredArguments.find((_, at) => command.args[at] === '')
  if (empty) command.error(`error: argument '${empty.name()}' is empty`)
}

export function createProgram(): Command {
  const program = new Command('egret')
    .description("A gateway for AI agents' tool calls: policy, approvals and evidence that verifies offline.")
    .version(JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')).version)
    .showHelpAfterError('(add --help for usage)')
    .addHelpText('after', AFTERWORD)
    .exitOverride()
    .hook('preAction', (_, command) => refuseEmptyArguments(command))
  for (const [heading, registrars] of Object.entries(GROUPS)) {
    program.commandsGroup(heading)
    for (const register of registrars) register(program)
  }
  return program
}

/** Runs one command line, and sets `process.exitCode` where it fails. */
export async function run(args: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: 'user' })
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_MISUSE
    } else if (error instanceof CommandFailure) {
      console.error(error.message)
      process.exitCode = error.exitCode
    } else {
      throw error
    }
  }
}
