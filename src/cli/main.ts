#!/usr/bin/env node
// Each command is `registerX(program)` in `commands/`, and imports what is heavy only when it runs.
import { readFileSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { registerDev } from './commands/dev.ts'
import { registerPolicy } from './commands/policy.ts'
import { registerVerify } from './commands/verify.ts'
import { registerVerifyDeeds } from './commands/verify-deeds.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))

const program: Command = new Command('egret')
  .description("A gateway for AI agents' tool calls: policy, approvals and evidence that verifies offline.")
  .version(version)
  .showHelpAfterError('(add --help for usage)')
  .exitOverride()

registerDev(program)
registerPolicy(program)
registerVerify(program)
registerVerifyDeeds(program)

try {
  await program.parseAsync()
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
