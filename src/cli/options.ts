// Options that several commands share.
import { type Command, InvalidArgumentError } from 'commander'
import { dateOrTime } from '../core/wire/common.ts'
import type { Output } from './terminal.ts'

export const DEFAULT_TENANT_FILE = 'egret.yaml'
export const TEMPLATE_HELP =
  'the template that the tenant file extends: its own file, or what `egret templates show` prints'

export interface ConnectionOptions extends Output {
  url?: string
  apiKey?: string
}

/** A subcommand that talks to a gateway. */
export function connected(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .optionsGroup('Connection:')
    .option('--url <url>', "the tenant's URL, such as https://egret.example/t/acme (default: $EGRET_URL)")
    .option('--api-key <key>', 'the credential (default: $EGRET_API_KEY, else $EGRET_OPERATOR_KEY)')
    .optionsGroup('Options:')
    .option('--json', 'print JSON')
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.')
  return Number(text)
}

export function utcTime(text: string): string {
  const { data } = dateOrTime.safeParse(text)
  if (!data)
    throw new InvalidArgumentError('It must be a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00+01:00.')
  return data
}

/** The flags with which an auditor names witnesses. */
export function witnessed(command: Command): Command {
  return command
    .option('--witness <key>', "a witness's verifier key, from the witness itself; may be repeated", repeated)
    .option('--witnesses <file>', "a file of witnesses' keys, one on each line")
    .option('--quorum <count>', 'how many of the witnesses must have cosigned (default: all)', wholeNumber)
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}
