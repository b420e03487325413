// Who is at the console, and whether a form is really theirs.
import { equalBytes } from '@noble/ciphers/utils.js'
import { utf8 } from '../core/crypto/bytes.ts'
import { EgretError } from '../core/errors.ts'
import { admit, credentialOf, findTenant } from '../doors/admit.ts'
import { type Admitted, unauthenticated } from '../doors/authenticate.ts'
import { readText } from '../doors/body.ts'
import { type DoorContext, waitUntilOf } from '../doors/context.ts'
import { hasRole } from '../tenancy/caller.ts'
import { cookieOf, unsealKey } from './cookie.ts'
import { type ConsoleVisit, type Fields, fieldsOf } from './page.ts'

export function baseOf(c: DoorContext): string {
  return `/t/${encodeURIComponent(c.req.param('tenant') ?? '')}/console`
}

export function queryOf(c: DoorContext): Fields {
  return fieldsOf(new URL(c.req.url).search)
}

export async function admitPerson(c: DoorContext, credential: string): Promise<Admitted> {
  const admitted = await admit(c, credential)
  if (hasRole(admitted.caller, ['approver', 'auditor', 'admin'])) return admitted
  const message = `The console is for approvers, auditors and admins, and this key has the role ${admitted.caller.role}.`
  throw new EgretError('permission', 'role_not_allowed', message)
}

/** A key comes before the identity provider's word, so that an admin behind Access can still sign in as one. */
export async function visitOf(c: DoorContext): Promise<ConsoleVisit> {
  const cookie = cookieOf(c)
  const found = await findTenant(c)
  const key = cookie && unsealKey(found, cookie, Date.now())
  const credential = key || credentialOf(c)
  if (!credential) throw unauthenticated('missing_key', 'Sign in first.')
  const { tenant, caller } = await admitPerson(c, credential)
  return {
    env: c.env,
    request: c.req.raw,
    waitUntil: waitUntilOf(c),
    tenant,
    caller,
    base: baseOf(c),
    params: c.req.param(),
    query: queryOf(c),
    formToken: tenant.mac(`console-form|${JSON.stringify([caller.role, caller.name, key && cookie])}`),
    hasCookie: Boolean(key),
  }
}

/** A browser says where each form came from. Whatever says nothing is no browser, and carries nobody's cookie. */
export async function readForm(c: DoorContext): Promise<Fields> {
  const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')]
  const isOwn = site ? site === 'same-origin' : origin === undefined || origin === new URL(c.req.url).origin
  if (!isOwn) throw new EgretError('permission', 'cross_origin', 'This form was sent from another site.')
  return fieldsOf(await readText(c.req.raw))
}

export function checkFormToken({ formToken }: ConsoleVisit, { csrf = '' }: Fields): void {
  if (equalBytes(utf8(csrf), utf8(formToken))) return
  const message = 'This form belongs to another sign-in, so nothing was changed. Look over the page and send it again.'
  throw new EgretError('permission', 'form_expired', message)
}
