// `egret dev --tenant`: a tenant with the default policy and two keys, so that a first try needs no other command.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { NewKey } from '../core/wire/keys.ts'
import { Connection, RequestFailure } from './connection.ts'
import { createFile } from './files.ts'

export interface StarterTenant {
  url: string
  agentKey: string
  approverKey: string
}

/** Leaves the config of a tenant that exists, and gives the same keys each time unless they were revoked. */
export async function starterTenant(url: string, operatorKey: string, stateDir: string): Promise<StarterTenant> {
  const operator = new Connection({ url, apiKey: operatorKey })
  const unless = (isExpected: (failure: RequestFailure) => boolean) => (error: unknown) => {
    if (!(error instanceof RequestFailure && isExpected(error))) throw error
  }
  await operator
    .send('PUT', '/v1/config', { body: {}, headers: { 'if-none-match': '*' } })
    .catch(unless(({ code }) => code === 'config_exists'))

  const keyFor = async (body: { role: string; name: string; states_request?: true }): Promise<string> => {
    const file = join(stateDir, `${url.split('/').at(-1)}-${body.role}-key`)
    const kept = existsSync(file) ? readFileSync(file, 'utf8').trim() : ''
    const holder = kept && new Connection({ url, apiKey: kept }).send('GET', '/v1/whoami')
    if (holder && (await holder.catch(unless(({ isPassing }) => !isPassing)))) return kept
    const { key } = await operator.send<NewKey>('POST', '/v1/keys', { body })
    createFile(file, `${key}\n`, { force: true, mode: 0o600 })
    return key
  }
  const agentKey = await keyFor({ role: 'agent', name: 'assistant', states_request: true })
  return { url, agentKey, approverKey: await keyFor({ role: 'approver', name: 'me' }) }
}
