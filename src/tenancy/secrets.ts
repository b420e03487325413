// The credentials that a tenant file names: for upstreams, webhooks and a remote authority.
import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Keyring, Wrapped } from './keyring.ts'

export interface Secrets {
  v: 1
  secrets: { name: string; value: Wrapped; updated_at: string; by_operator?: true }[]
}

export const NO_SECRETS: Secrets = { v: 1, secrets: [] }
const MAX_SECRETS = 500

const place = (tenant: string, name: string): string => `${tenant}/secret/${name}`

export function withoutSecret(stored: Secrets, name: string): Secrets {
  return { ...stored, secrets: stored.secrets.filter((secret) => secret.name !== name) }
}

export function withSecret(
  tenant: string,
  keyring: Keyring,
  stored: Secrets,
  name: string,
  value: string,
  byOperator = false,
): Secrets {
  const { secrets } = withoutSecret(stored, name)
  if (secrets.length >= MAX_SECRETS) {
    throw new EgretError('conflict', 'too_many_secrets', `A tenant may have ${MAX_SECRETS} secrets. Delete one first.`)
  }
  const added = { name, value: keyring.wrap(value, place(tenant, name)), updated_at: isoTime(Date.now()) }
  return { ...stored, secrets: [...secrets, byOperator ? { ...added, by_operator: true } : added] }
}

export function openSecrets(tenant: string, keyring: Keyring, stored: Secrets): Map<string, string> {
  return new Map(stored.secrets.map(({ name, value }) => [name, keyring.unwrap(value, place(tenant, name))]))
}

export function rewrapSecrets(tenant: string, keyring: Keyring, stored: Secrets): Secrets {
  const secrets = stored.secrets.map((secret) => ({
    ...secret,
    value: keyring.rewrap(secret.value, place(tenant, secret.name)),
  }))
  return { ...stored, secrets }
}
