// Changes to a tenant's API keys, secrets and signing keys, each with its record.

import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import type { KeyRequest, KeyView, NewKey, SecretView } from '../core/wire/keys.ts'
import { keyView, mintKey, NO_KEYS, withKey } from './api-keys.ts'
import type { Author } from './caller.ts'
import { checkSecretIsOpen } from './required-template.ts'
import { NO_SECRETS, rewrapSecrets, withoutSecret, withSecret } from './secrets.ts'
import { revokeSigningKey, rewrapTenantKeys, rotateSigningKey, type TenantKeys } from './tenant-keys.ts'
import type { AdminEvent, TenantStore } from './tenant-store.ts'

export class KeyAdmin {
  readonly #store: TenantStore

  constructor(store: TenantStore) {
    this.#store = store
  }

  keys(): KeyView[] {
    return this.#store.read('keys', NO_KEYS).keys.map(keyView)
  }

  createKey(author: Author, request: KeyRequest): NewKey {
    const now = Date.now()
    const { key, stored } = mintKey(this.#store.id, request, now)
    const { id, role, name, expires_at, signing_key, states_request } = stored
    const data = {
      id,
      role,
      ...(role === 'agent' && { agent: name }),
      ...(states_request && { states_request }),
      ...(expires_at && { expires_at }),
      ...(signing_key && { public_key: signing_key.public_key }),
    }
    const keys = withKey(this.#store.read('keys', NO_KEYS), stored, now)
    this.#write(author, { keys }, { event: 'key.created', data, detail: { name, kid: signing_key?.kid } })
    return { ...keyView(stored), key }
  }

  revokeKey(author: Author, id: string): KeyView {
    const keys = this.#store.read('keys', NO_KEYS)
    const key = keys.keys.find((candidate) => candidate.id === id)
    if (key === undefined) throw new EgretError('not_found', 'key_not_found', 'There is no key with this id.')
    if (key.revoked_at === null) {
      key.revoked_at = isoTime(Date.now())
      this.#write(author, { keys }, { event: 'key.revoked', data: { id } })
    }
    return keyView(key)
  }

  secrets(): SecretView[] {
    return this.#store.read('secrets', NO_SECRETS).secrets.map(({ name, updated_at }) => ({ name, updated_at }))
  }

  putSecret(author: Author, name: string, value: string): SecretView {
    checkSecretIsOpen(author, this.#store.state, name)
    const { id, keyring } = this.#store
    const secrets = withSecret(
      id,
      keyring,
      this.#store.read('secrets', NO_SECRETS),
      name,
      value,
      author.role === 'operator',
    )
    this.#write(author, { secrets }, { event: 'secret.written', data: { name } })
    return this.#secret(name)
  }

  deleteSecret(author: Author, name: string): SecretView {
    checkSecretIsOpen(author, this.#store.state, name)
    const deleted = this.#secret(name)
    const secrets = withoutSecret(this.#store.read('secrets', NO_SECRETS), name)
    this.#write(author, { secrets }, { event: 'secret.deleted', data: { name } })
    return deleted
  }

  async rotateSigningKey(author: Author): Promise<KeySet> {
    const [credentials, rotated] = await this.#rotated(this.#store.read('credentials'))
    this.#write(author, { credentials }, rotated)
    return this.#keySet()
  }

  /** Revoking the key in use replaces it in the same commit. */
  async revokeSigningKey(author: Author, kid: string): Promise<KeySet> {
    const before = this.#store.read<TenantKeys>('credentials')
    const key = before.published.find((candidate) => candidate.kid === kid)
    if (key === undefined) throw new EgretError('not_found', 'key_not_found', 'There is no signing key with this kid.')
    if (key.revoked_at === undefined) {
      const [rotated, ...events] = kid === before.signing.kid ? await this.#rotated(before) : [before]
      const credentials = revokeSigningKey(rotated, kid, Date.now())
      this.#write(author, { credentials }, ...events, { event: 'signing_key.revoked', data: { kid } })
    }
    return this.#keySet()
  }

  /** Wraps everything under the keyring's first key. False where it all was already. */
  rewrap(author: Author): boolean {
    const { id, keyring } = this.#store
    const [credentials, secrets] = [
      this.#store.read<TenantKeys>('credentials'),
      this.#store.read('secrets', NO_SECRETS),
    ]
    const after = {
      credentials: rewrapTenantKeys(id, keyring, credentials),
      secrets: rewrapSecrets(id, keyring, secrets),
    }
    if (JSON.stringify(after) === JSON.stringify({ credentials, secrets })) return false
    this.#write(author, after, { event: 'keyring.rotated', data: { key: keyring.current } })
    return true
  }

  async #rotated(before: TenantKeys): Promise<[TenantKeys, AdminEvent]> {
    const after = await rotateSigningKey(this.#store.id, this.#store.keyring, before, Date.now())
    const data = { kid: after.signing.kid, public_key: after.published[0]?.x ?? '', retired: before.signing.kid }
    return [after, { event: 'signing_key.rotated', data }]
  }

  #keySet(): KeySet {
    return { tenant: this.#store.id, keys: this.#store.read<TenantKeys>('credentials').published }
  }

  #secret(name: string): SecretView {
    const secret = this.secrets().find((candidate) => candidate.name === name)
    if (secret === undefined) throw new EgretError('not_found', 'secret_not_found', 'There is no secret of this name.')
    return secret
  }

  #write(author: Author, values: Record<string, object>, ...events: AdminEvent[]): void {
    const documents = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, JSON.stringify(value)]))
    this.#store.commit(author, { documents, events })
  }
}
