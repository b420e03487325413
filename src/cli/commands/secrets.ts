import type { Command } from 'commander'
import type { SecretView } from '../../core/wire/keys.ts'
import { Connection } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { type ConnectionOptions, connected } from '../options.ts'
import { ask, report, table } from '../terminal.ts'

const MAX_VALUE_BYTES = 64 * 1024

const pathOf = (name: string): string => `/v1/secrets/${encodeURIComponent(name)}`

async function readValue(name: string, file = '-'): Promise<string> {
  const { decodeText, readText } = await import('../source-file.ts')
  if (file !== '-') return readText(file, MAX_VALUE_BYTES)
  if (process.stdin.isTTY) return ask(`The value of ${name} (hidden): `, { hidden: true })
  let bytes = Buffer.alloc(0)
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk])
    if (bytes.length > MAX_VALUE_BYTES) break
  }
  return decodeText('Standard input', bytes, MAX_VALUE_BYTES)
}

async function set(name: string, options: ConnectionOptions & { file?: string }, { args }: Command): Promise<void> {
  // Commander's own refusal would repeat the value.
  if (args.length > 1) {
    const message = "A secret's value is read from standard input or --file, to keep it out of the shell's history."
    throw new CommandFailure(message, EXIT_MISUSE)
  }
  const gateway = new Connection(options)
  // Editors and `echo` end a value with a newline that is no part of it.
  const value = (await readValue(name, options.file)).replace(/\r?\n$/, '')
  if (value === '')
    throw new CommandFailure('The value is empty. Give it on standard input or with --file.', EXIT_MISUSE)
  report(options, await gateway.send('PUT', pathOf(name), { body: { value } }), [`Set the secret ${name}.`])
}

async function list(options: ConnectionOptions): Promise<void> {
  const secrets = await new Connection(options).list<SecretView>('/v1/secrets')
  const rows = secrets.map(({ name, updated_at }) => [name, updated_at])
  report(options, secrets, table(['NAME', 'UPDATED'], rows, 'There are no secrets.'))
}

async function remove(name: string, options: ConnectionOptions): Promise<void> {
  report(options, await new Connection(options).send('DELETE', pathOf(name)), [`Deleted the secret ${name}.`])
}

export function registerSecrets(program: Command): void {
  const secrets = program.command('secrets').description('Set, list and delete the secrets that a tenant file names')
  connected(secrets, 'set', 'Set a secret from standard input, a file or a hidden prompt')
    .argument('<name>', "the secret's name, as the tenant file gives it")
    .option('--file <file>', 'read the value from this file')
    .allowExcessArguments()
    .action(set)
  connected(secrets, 'list', "List secrets' names; a value is never read back").action(list)
  connected(secrets, 'delete', 'Delete a secret')
    .argument('<name>', "the secret's name, as the tenant file gives it")
    .action(remove)
}
