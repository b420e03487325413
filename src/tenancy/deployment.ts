// The deployment's two secrets. Without both, sound, the gateway answers nothing.
import { base64urlnopad } from '@scure/base'
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { Env } from '../platform/env.ts'
import { Keyring } from './keyring.ts'

export interface Deployment {
  operatorKeyHash: Digest
  keyring: Keyring
}

const MIN_OPERATOR_KEY_LENGTH = 32
/** 43 characters of base64 are 32 bytes. */
const KEYRING_ENTRY = /^([\w.-]{1,64}):([\w+/-]{42}[AEIMQUYcgkosw048])=?$/

const checked = new WeakMap<Env, Deployment>()

function notConfigured(secret: string, cause: string): EgretError {
  const message = `The gateway is not set up: ${secret} ${cause} Set it with \`wrangler secret put ${secret}\`.`
  return new EgretError('unavailable', 'not_configured', message)
}

function readOperatorKey(env: Env): string {
  const key = env.EGRET_OPERATOR_KEY?.trim()
  if (!key) throw notConfigured('EGRET_OPERATOR_KEY', 'is missing.')
  if (key.length < MIN_OPERATOR_KEY_LENGTH && env.EGRET_ALLOW_LOOPBACK !== 'true') {
    throw notConfigured('EGRET_OPERATOR_KEY', `is under ${MIN_OPERATOR_KEY_LENGTH} characters, so it could be guessed.`)
  }
  return key
}

function readKeyring(env: Env): Keyring {
  const entries = (env.EGRET_KEYRING ?? '').split(/[\s,]+/).filter((entry) => entry !== '')
  const keys = new Map<string, Uint8Array>()
  for (const [index, entry] of entries.entries()) {
    const [, id, key] = KEYRING_ENTRY.exec(entry) ?? []
    if (id === undefined || key === undefined) {
      throw notConfigured('EGRET_KEYRING', `entry ${index + 1} is not an id, a colon and 32 bytes in base64url.`)
    }
    if (keys.has(id)) throw notConfigured('EGRET_KEYRING', `has the id "${id}" twice.`)
    keys.set(id, base64urlnopad.decode(key.replaceAll('+', '-').replaceAll('/', '_')))
  }
  const [first] = keys.keys()
  if (first === undefined) throw notConfigured('EGRET_KEYRING', 'is missing.')
  return new Keyring(first, keys)
}

export function deploymentOf(env: Env): Deployment {
  const deployment = checked.get(env) ?? { operatorKeyHash: hashText(readOperatorKey(env)), keyring: readKeyring(env) }
  checked.set(env, deployment)
  return deployment
}
