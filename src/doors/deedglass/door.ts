// The Deedglass door: what `@deedglass/sdk` expects to find under its `baseUrl`.
import { Hono } from 'hono'
import { EgretError } from '../../core/errors.ts'
import { sealKeySet } from '../../deedglass/issuer.ts'
import type { Shown } from '../../gate/calls/show.ts'
import { admitReport, findTenant } from '../admit.ts'
import type { DoorContext, DoorEnv } from '../context.ts'
import { cancelAction, readAction, reportAction } from './actions.ts'
import { readDeed, streamChain } from './deeds.ts'
import { ERROR_MEANINGS } from './error-meanings.ts'
import { serveMcp } from './mcp.ts'
import { submit } from './submit.ts'
import { listTools } from './tools.ts'
import { actionView, answerSubmission, doorUrl, expandedView } from './view.ts'
import { whoami } from './whoami.ts'
import {
  answer,
  checkNotStopped,
  type DeedglassVisit,
  REPLAYED,
  refuse,
  type Scope,
  visitOf,
  wireHeaders,
} from './wire.ts'

type Handler = (c: DoorContext) => Promise<Response>

const idOf = (c: DoorContext): string => c.req.param('id') ?? ''

async function unstopped(c: DoorContext, scope: Scope): Promise<DeedglassVisit> {
  const visit = await visitOf(c, scope)
  checkNotStopped(visit)
  return visit
}

function answerEnding(c: DoorContext, visit: DeedglassVisit, shown: Shown): Response {
  return answer(c, actionView(visit, shown), 200, shown.replayed && REPLAYED)
}

const ROUTES: Record<string, Handler> = {
  async 'POST /v1/actions'(c) {
    // A stopped agent's call goes to the gate all the same, which refuses it on the record.
    const visit = await visitOf(c, 'actions:execute')
    return answerSubmission(c, visit, await submit(visit))
  },
  async 'GET /v1/actions/:id'(c) {
    const visit = await unstopped(c, 'actions:read')
    return answer(c, expandedView(visit, await readAction(visit, idOf(c), c.req.query())))
  },
  async 'POST /v1/actions/:id/cancel'(c) {
    const visit = await unstopped(c, 'actions:execute')
    return answerEnding(c, visit, await cancelAction(visit, idOf(c)))
  },
  async 'POST /v1/actions/:id/result'(c) {
    // A stop does not undo a call that has run, so it must not hide one.
    const admitted = await admitReport(c)
    const visit = await visitOf(c, 'actions:execute', admitted)
    return answerEnding(c, visit, await reportAction(visit, idOf(c), admitted.hasRoom))
  },
  'GET /v1/tools': async (c) => answer(c, await listTools(await unstopped(c, 'actions:execute'), c.req.query())),
  async 'GET /v1/deeds/:id'(c) {
    const { text, deed } = await readDeed(await unstopped(c, 'deeds:read'), idOf(c))
    const headers = wireHeaders(c, { 'content-type': 'application/json', etag: `"${deed.body_hash}"` })
    return new Response(text, { headers })
  },
  async 'GET /v1/deeds.jsonl'(c) {
    const chain = await streamChain(await visitOf(c, 'deeds:read'), c.req.query())
    return new Response(chain, { headers: wireHeaders(c, { 'content-type': 'application/jsonl' }) })
  },
  'GET /errors': async (c) => answer(c, ERROR_MEANINGS, 200, { 'cache-control': 'public, max-age=300' }),
  'GET /v1/whoami': async (c) => answer(c, whoami(await visitOf(c))),
  async 'GET /.well-known/deedglass/keys.json'(c) {
    const tenant = await findTenant(c)
    const keys = sealKeySet(tenant.keySet, doorUrl({ request: c.req.raw, tenant }))
    return answer(c, keys, 200, { 'cache-control': 'public, max-age=300', 'access-control-allow-origin': '*' })
  },
  'POST /mcp/native': serveMcp,
  'POST /mcp/:upstream': serveMcp,
}

export const deedglassDoor: Hono<DoorEnv> = new Hono<DoorEnv>().onError((thrown, c) => refuse(c, thrown))

for (const [route, handle] of Object.entries(ROUTES)) {
  const [allow = '', path = ''] = route.split(' ')
  deedglassDoor.on(allow, path, handle)
  deedglassDoor.all(path, (c) => {
    const message = `This route takes ${allow}, not ${c.req.method}.`
    return refuse(c, new EgretError('method_not_allowed', 'method_not_allowed', message), { allow })
  })
}
deedglassDoor.all('/*', (c) => refuse(c, new EgretError('not_found', 'route_not_found', 'There is no such route.')))
