import { Hono } from 'hono'
import { EgretError } from '../core/errors.ts'
import { fullPath } from './api/route.ts'
import { routes } from './api/routes.ts'
import { errorResponse, serveRoute } from './api/serve.ts'
import { type DoorContext, type DoorEnv, frameRequest } from './context.ts'
import { deedglassDoor } from './deedglass/door.ts'
import { heronDoor } from './heron/door.ts'
import { oauthDoor } from './login/door.ts'
import { mcpDoor } from './mcp/door.ts'
import { slackDoor } from './slack.ts'

const METHODS = ['GET', 'POST', 'PUT', 'DELETE']

export const app: Hono<DoorEnv> = new Hono<DoorEnv>({ strict: false })

function noRoute(c: DoorContext): Response {
  const allow = METHODS.filter((method) =>
    app.router.match(method, c.req.path)[0].some(([[, route]]) => route.method === method),
  ).join(', ')
  if (allow !== '') {
    const message = `This route takes ${allow}, not ${c.req.method}.`
    return errorResponse(c, new EgretError('method_not_allowed', 'method_not_allowed', message), { allow })
  }
  const message = "There is no such route. A tenant's routes are under /t/{tenant}, and /openapi.json lists them."
  return errorResponse(c, new EgretError('not_found', 'route_not_found', message))
}

app.use(frameRequest)
app.onError((error, c) => errorResponse(c, error))
app.notFound(noRoute)

for (const route of routes) {
  const path = fullPath(route).replace(/\{(\w+)(\+)?\}/g, (_, name, rest) => (rest ? `:${name}{.+}` : `:${name}`))
  app.on(route.method, path, (c) => serveRoute(c, route))
}

// Each other door is a `Hono<DoorEnv>` with its own `onError`, mounted as `app.route('/t/:tenant/name', door)`.
app.route('/', oauthDoor)
app.route('/', mcpDoor)
app.route('/t/:tenant/deedglass', deedglassDoor)
app.route('/t/:tenant/heron', heronDoor)
app.route('/t/:tenant/slack', slackDoor)
