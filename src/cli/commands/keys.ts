import { type Command, Option } from 'commander'
import { ROLES } from '../../core/evidence/record.ts'
import type { KeyView, NewKey } from '../../core/wire/keys.ts'
import { Connection } from '../connection.ts'
import { type ConnectionOptions, connected } from '../options.ts'
import { remark, report, table } from '../terminal.ts'

interface CreateOptions extends ConnectionOptions {
  role: string
  name: string
  expiresIn?: string
  format?: string
  statesRequest?: true
  kid?: string
  publicKey?: string
}

async function create(options: CreateOptions): Promise<void> {
  const { role, name, format, kid, publicKey } = options
  const signingKey = (kid ?? publicKey) === undefined ? undefined : { kid, public_key: publicKey }
  const body = {
    role,
    name,
    format,
    expires_in: options.expiresIn,
    signing_key: signingKey,
    states_request: options.statesRequest,
  }
  const created = await new Connection(options).send<NewKey>('POST', '/v1/keys', { body })
  remark(`Created ${created.id}, the ${role} key of ${created.name}. It is shown only this once.`)
  report(options, created, [created.key])
}

function stateOf({ revoked_at, expires_at }: KeyView): string {
  if (revoked_at !== null) return 'revoked'
  if (expires_at === null) return 'live'
  return Date.parse(expires_at) <= Date.now() ? 'expired' : `live until ${expires_at}`
}

async function list(options: ConnectionOptions): Promise<void> {
  const keys = await new Connection(options).list<KeyView>('/v1/keys')
  const rows = keys.map((key) => [key.id, key.role, key.name, key.prefix, key.created_at, stateOf(key)])
  report(options, keys, table(['ID', 'ROLE', 'NAME', 'BEGINS', 'CREATED', 'STATE'], rows, 'There are no keys.'))
}

async function revoke(id: string, options: ConnectionOptions): Promise<void> {
  const key = await new Connection(options).send<KeyView>('DELETE', `/v1/keys/${encodeURIComponent(id)}`)
  report(options, key, [`Revoked ${key.id}, the ${key.role} key of ${key.name}.`])
}

export function registerKeys(program: Command): void {
  const keys = program.command('keys').description('Create, list and revoke API keys')
  const roles = ROLES.filter((role) => role !== 'operator')
  connected(keys, 'create', 'Create a key, and print it alone on standard output')
    .addOption(new Option('--role <role>', 'what the key may do').choices(roles).makeOptionMandatory())
    .requiredOption('--name <name>', "for an agent's key, the agent; for an approver's, the person")
    .option('--expires-in <duration>', 'such as 12h or 90d (default: until it is revoked)')
    .option('--states-request', "lets an agent's key pass on the user's prompt, for egret hook")
    .option('--format <format>', 'deedglass gives the key the shape that the Deedglass SDK demands')
    .option('--public-key <base64url>', "the Ed25519 key that checks this holder's statements and intents")
    .option('--kid <id>', 'the id of that public key')
    .action(create)
  connected(keys, 'list', 'List keys').action(list)
  connected(keys, 'revoke', 'Revoke a key, and the session tokens that it issued')
    .argument('<id>', "the key's id, from `egret keys list`")
    .action(revoke)
}
