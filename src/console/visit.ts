// Who is at the console, and whether a form is really theirs.
import { equalBytes } from '@noble/ciphers/utils.js'
import { utf8 } from '../core/crypto/bytes.ts'
import { EgretError } from '../core/errors.ts'
import { admit, countRequest, credentialOf, findTenant } from '../doors/admit.ts'
import { type Admitted, unauthenticated } from '../doors/authenticate.ts'
import { readText } from '../doors/body.ts'
import { type DoorContext, waitUntilOf } from '../doors/context.ts'
import { type SignedIn, signedIn } from '../doors/login/browser.ts'
import { type Caller, hasRole } from '../tenancy/caller.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { keyVisit } from './cookie.ts'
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

function admitSignedIn(c: DoorContext, tenant: LeasedTenant, person: SignedIn): Admitted {
  const { name, aliases, expiresAt } = person
  const [role, ...otherRoles] = person.roles
  if (role === undefined) {
    const message = `You are signed in as ${name}, and the tenant file makes you no approver, auditor or admin.`
    throw new EgretError('permission', 'role_not_allowed', message)
  }
  const caller: Caller = { role, otherRoles, name, via: 'jwt', aliases, expiresAt }
  c.set('caller', caller)
  countRequest(tenant, caller)
  return { tenant, caller }
}

/** A key comes before the identity provider's word, so that an admin behind Access can still sign in as one. */
async function admitVisitor(c: DoorContext): Promise<Admitted & { visitId?: string }> {
  const tenant = await findTenant(c)
  const byKey = keyVisit(c, tenant)
  if (byKey) return { ...(await admitPerson(c, byKey.key)), visitId: byKey.id }
  const person = signedIn(c, tenant)
  const credential = person?.roles.length ? undefined : credentialOf(c)
  if (credential) return admitPerson(c, credential)
  if (!person) throw unauthenticated('missing_key', 'Sign in first.')
  return { ...admitSignedIn(c, tenant, person), visitId: person.id }
}

export async function visitOf(c: DoorContext): Promise<ConsoleVisit> {
  const { tenant, caller, visitId } = await admitVisitor(c)
  return {
    env: c.env,
    request: c.req.raw,
    waitUntil: waitUntilOf(c),
    tenant,
    caller,
    base: baseOf(c),
    params: c.req.param(),
    query: queryOf(c),
    formToken: tenant.mac(`console-form|${JSON.stringify([caller.role, caller.name, visitId])}`),
    hasCookie: visitId !== undefined,
  }
}

/** A browser says where each form came from. Whatever says nothing is no browser, and carries nobody's cookie. */
export async function readForm(c: DoorContext): Promise<Fields> {
  const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')]
  const isOwn = site ? site === 'same-origin' : origin === undefined || origin === new URL(c.req.url).origin
  if (!isOwn) throw new EgretError('permission', 'cross_origin', 'This form was sent from another site.')
  return fieldsOf(await readText(c.req.raw))
}

export function checkFormToken({ formToken }: Pick<ConsoleVisit, 'formToken'>, { csrf = '' }: Fields): void {
  if (equalBytes(utf8(csrf), utf8(formToken))) return
  const message = 'This form belongs to another sign-in, so nothing was changed. Look over the page and send it again.'
  throw new EgretError('permission', 'form_expired', message)
}
