// The operator's visit. Its cookie is sealed to the operator's key without holding it, so a new key ends every visit.
import { getCookie } from 'hono/cookie'
import { hashText } from '../../core/crypto/hash.ts'
import { unauthenticated } from '../../doors/authenticate.ts'
import type { DoorContext } from '../../doors/context.ts'
import { setCookie } from '../../doors/login/sealed.ts'
import type { Env } from '../../platform/env.ts'
import { directoryObject } from '../../tenancy/clients.ts'
import { deploymentOf } from '../../tenancy/deployment.ts'
import { MAX_UNCHECKED_MS } from '../../tenancy/sign-outs.ts'

export const BASE = '/console'
const NAME = 'egret_operator'

interface Visit {
  v: 1
  id: string
  issuedAt: number
}

export interface OperatorVisit extends Visit {
  formToken: string
}

const placeOf = (env: Env): string => `operator-console|${deploymentOf(env).operatorKeyHash}`

/** Gives the `Set-Cookie` header. */
export function beginVisit(c: DoorContext): string {
  const visit: Visit = { v: 1, id: crypto.randomUUID(), issuedAt: Date.now() }
  const { key, sealed } = deploymentOf(c.env).keyring.wrap(JSON.stringify(visit), placeOf(c.env))
  return setCookie(c, NAME, `${key}:${sealed}`, BASE, MAX_UNCHECKED_MS)
}

function sealedVisit(c: DoorContext): Visit | undefined {
  const { keyring } = deploymentOf(c.env)
  const [key = '', sealed = ''] = getCookie(c, NAME)?.split(':') ?? []
  try {
    return JSON.parse(keyring.unwrap({ key, sealed }, placeOf(c.env)))
  } catch {
    return undefined
  }
}

export async function operatorVisit(c: DoorContext): Promise<OperatorVisit> {
  const visit = sealedVisit(c)
  if (
    !visit ||
    Date.now() >= visit.issuedAt + MAX_UNCHECKED_MS ||
    (await directoryObject(c.env).isVisitEnded(visit.id))
  ) {
    throw unauthenticated('missing_key', 'Sign in first.')
  }
  return { ...visit, formToken: hashText(`operator-form|${visit.id}`) }
}

/** Ends the visit on the server too, so that a copy of its cookie is worth nothing. Gives the `Set-Cookie` header. */
export async function endVisit(c: DoorContext): Promise<string> {
  const visit = sealedVisit(c)
  if (visit) await directoryObject(c.env).endVisit(visit.id, visit.issuedAt + MAX_UNCHECKED_MS)
  return setCookie(c, NAME, '', BASE, 0)
}
