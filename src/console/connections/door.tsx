// Connecting, listing and revoking one's own accounts in a browser, mounted at /t/{tenant}/connections.
import { equalBytes } from '@noble/ciphers/utils.js'
import { Hono } from 'hono'
import { utf8 } from '../../core/crypto/bytes.ts'
import { EgretError, ERROR_STATUS } from '../../core/errors.ts'
import type { ConnectionView } from '../../core/wire/connections.ts'
import { findTenant } from '../../doors/admit.ts'
import { identify, takeProof, type Visitor, visitorOf } from '../../doors/connections/visitor.ts'
import { asEgretError, type DoorContext, type DoorEnv, errorHeaders } from '../../doors/context.ts'
import { countLoginStep } from '../../doors/login/browser.ts'
import { allTargets, type Target, userTarget } from '../../outbound/target.ts'
import { connectionsOf, listConnections, planFor } from '../../outbound/user-oauth/client.ts'
import { connectBase, connectPath, linkTag } from '../../outbound/user-oauth/names.ts'
import { clientDocument } from '../../outbound/user-oauth/registry.ts'
import { SYSTEM } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { Fields } from '../page.ts'
import { htmlResponse, redirect } from '../respond.ts'
import { PublicLayout } from '../ui/layout.tsx'
import type { Html } from '../ui/text.tsx'
import { baseOf, readForm } from '../visit.ts'
import { Connected, Consent, Failure, List, type Row } from './pages.tsx'

type Handler = (c: DoorContext, tenant: LeasedTenant, visitor: Visitor) => Promise<Response> | Response

const MAX_LISTED = 1000

const originOf = (c: DoorContext): string => new URL(c.req.url).origin
const againOf = (c: DoorContext): string => `${new URL(c.req.url).pathname}?again`
const formToken = (tenant: LeasedTenant, { id }: Visitor): string => tenant.mac(`connections-form|${id}`)

function page(c: DoorContext, title: string, content: Html, sending?: Parameters<typeof htmlResponse>[1]): Response {
  return htmlResponse(
    <PublicLayout base={baseOf(c)} title={title} narrow>
      {content}
    </PublicLayout>,
    sending,
  )
}

function failure(thrown: unknown, c: DoorContext): Response {
  const error = asEgretError(c, thrown)
  const again = error.code === 'another_users_link' ? againOf(c) : undefined
  const content = <Failure error={error} requestId={c.get('requestId')} again={again} />
  return page(c, 'That did not work', content, { status: ERROR_STATUS[error.type], headers: errorHeaders(error) })
}

function forVisitor(handle: Handler): (c: DoorContext) => Promise<Response> {
  return async (c) => {
    const tenant = await findTenant(c)
    const again = c.req.query('again') !== undefined
    const visitor = again ? undefined : visitorOf(c, tenant)
    return visitor ? handle(c, tenant, visitor) : identify(c, tenant, new URL(c.req.url).pathname, again)
  }
}

async function ownForm(c: DoorContext, tenant: LeasedTenant, visitor: Visitor): Promise<Fields> {
  const form = await readForm(c)
  if (equalBytes(utf8(form.csrf ?? ''), utf8(formToken(tenant, visitor)))) return form
  throw new EgretError('permission', 'form_expired', 'This form belongs to another sign-in. Open the page again.')
}

const isForBrowsers = ({ config: { user_oauth } }: Target): boolean =>
  user_oauth !== undefined && user_oauth.grant !== 'token_exchange'

function targetOf(c: DoorContext, tenant: LeasedTenant): Target {
  const target = userTarget(c.env, tenant, c.req.param('upstream') ?? '')
  if (isForBrowsers(target)) return target
  throw new EgretError('not_found', 'upstream_not_found', 'This upstream is not connected in a browser.')
}

function linked(c: DoorContext, tenant: LeasedTenant, { principals }: Visitor): { target: Target; principal: string } {
  const target = targetOf(c, tenant)
  const principal = principals.find((one) => linkTag(tenant, target.name, one) === c.req.param('tag'))
  if (principal !== undefined) return { target, principal }
  const message = 'This link was made for someone else, so nothing was connected. Ask your own agent for yours.'
  throw new EgretError('permission', 'another_users_link', message)
}

/** A provider may skip its own consent for a client that it knows, so the person is always asked here first. */
const showConsent: Handler = (c, tenant, visitor) => {
  const content = <Consent {...linked(c, tenant, visitor)} csrf={formToken(tenant, visitor)} again={againOf(c)} />
  return page(c, 'Connect an account', content, { leadsAway: true })
}

const begin: Handler = async (c, tenant, visitor) => {
  await ownForm(c, tenant, visitor)
  countLoginStep(c, tenant)
  const { target, principal } = linked(c, tenant, visitor)
  const plan = await planFor(target, originOf(c))
  return redirect(await connectionsOf(target, principal).beginFlow(target.name, principal, originOf(c), plan))
}

async function finish(c: DoorContext): Promise<Response> {
  const tenant = await findTenant(c)
  const [target, visitor] = [targetOf(c, tenant), visitorOf(c, tenant)]
  const { code, state, iss, error } = c.req.query()
  if (!visitor) {
    const message = 'This was not begun by you in this browser, so nothing was connected. Open your link again.'
    throw new EgretError('invalid_request', 'invalid_state', message)
  }
  const { principals, returnUrl } = visitor
  const finishAs = (principal: string): Promise<ConnectionView> =>
    connectionsOf(target, principal).finishFlow(target.name, principal, originOf(c), { code, state, iss, error })
  // The state fits the flow of one principal at most, and leaves the others' as they are.
  await Promise.any(principals.map(finishAs)).catch(({ errors }: AggregateError) => {
    throw errors.find((one) => one.code !== 'invalid_state') ?? errors[0]
  })
  // The code leaves the address bar, and a reload does not send it again.
  return redirect(returnUrl ?? `${connectBase(tenant)}/${target.name}/connected`)
}

async function ownConnections(c: DoorContext, tenant: LeasedTenant, visitor: Visitor): Promise<ConnectionView[]> {
  const holder = { env: c.env, tenant }
  const pages = await Promise.all(
    visitor.principals.map((principal) => listConnections(holder, { principal }, MAX_LISTED)),
  )
  return pages.flatMap(({ data }) => data)
}

const showList: Handler = async (c, tenant, visitor) => {
  const { principal } = visitor
  const connections = await ownConnections(c, tenant, visitor)
  const offered = allTargets(c.env, tenant)
    .filter(isForBrowsers)
    .map(({ name }) => name)
  const rowOf = (upstream: string, connection?: ConnectionView): Row => ({
    upstream,
    connection,
    link: offered.includes(upstream) ? connectPath(tenant, upstream, connection?.principal ?? principal) : undefined,
  })
  const rows = [
    ...connections.map((connection) => rowOf(connection.upstream, connection)),
    ...offered.filter((name) => !connections.some(({ upstream }) => upstream === name)).map((name) => rowOf(name)),
  ]
  const content = <List rows={rows} principal={principal} csrf={formToken(tenant, visitor)} again={againOf(c)} />
  return page(c, 'Your connections', content)
}

const revoke: Handler = async (c, tenant, visitor) => {
  const form = await ownForm(c, tenant, visitor)
  const own = (await ownConnections(c, tenant, visitor)).find(({ id }) => id === form.connection)
  if (own) {
    const { upstream, principal } = own
    await connectionsOf({ env: c.env, tenant }, principal).revokeConnection(upstream, principal, SYSTEM, 'user')
  }
  return redirect(connectBase(tenant))
}

export const connectionsDoor: Hono<DoorEnv> = new Hono<DoorEnv>()

connectionsDoor.onError(failure)
connectionsDoor.get('/', forVisitor(showList))
connectionsDoor.post('/', forVisitor(revoke))
connectionsDoor.get('/confirmed', async (c) => takeProof(c, await findTenant(c)))
connectionsDoor.get('/:upstream/callback', finish)
connectionsDoor.get('/:upstream/connected', async (c) =>
  page(c, 'Connected', <Connected target={targetOf(c, await findTenant(c))} />),
)
connectionsDoor.get('/:upstream/client.json', async (c) =>
  Response.json(clientDocument(targetOf(c, await findTenant(c)), originOf(c))),
)
connectionsDoor.get('/:upstream/:tag', forVisitor(showConsent))
connectionsDoor.post('/:upstream/:tag', forVisitor(begin))
