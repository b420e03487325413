// The API's one table of routes.

import { TENANT_SCHEMA_FILE, tenantFileJsonSchema } from '../../core/config/json-schema.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { actionRoutes } from './actions.ts'
import { activityRoutes } from './activity.ts'
import { approvalRoutes } from './approvals.ts'
import { configRoutes } from './config.ts'
import { connectionRoutes } from './connections.ts'
import { controlRoutes } from './controls.ts'
import { diagnosticRoutes } from './diagnostics.ts'
import { erasureRoutes } from './erasures.ts'
import { evidenceRoutes } from './evidence.ts'
import { keyRoutes } from './keys.ts'
import { localServerRoutes } from './local-servers.ts'
import { openApiDocument } from './openapi.ts'
import { operatorRoutes } from './operator.ts'
import { rememberedRoutes } from './remembered.ts'
import { defineRootRoute, type Route } from './route.ts'
import { sessionRoutes } from './sessions.ts'
import { signInRoutes } from './sign-ins.ts'
import { statusRoutes } from './status.ts'
import { toolRoutes } from './tools.ts'
import { witnessRoutes } from './witnesses.ts'

let document: JsonObject | undefined
let tenantSchema: JsonObject | undefined

const schemaRoutes: Route[] = [
  defineRootRoute({
    method: 'GET',
    path: `/${TENANT_SCHEMA_FILE}`,
    summary: "The tenant file's JSON Schema, for editors",
    public: true,
    handle: () => {
      tenantSchema ??= tenantFileJsonSchema()
      return Response.json(tenantSchema, { headers: { 'access-control-allow-origin': '*' } })
    },
  }),
  defineRootRoute({
    method: 'GET',
    path: '/openapi.json',
    summary: 'The API as an OpenAPI 3.1 document',
    public: true,
    handle: () => {
      document ??= openApiDocument(routes)
      return document
    },
  }),
]

/** Under the headings of the reference. */
export const routeGroups: Record<string, Route[]> = {
  Calls: [...actionRoutes, ...activityRoutes],
  Sessions: [...sessionRoutes, ...erasureRoutes],
  Approvals: [...approvalRoutes, ...rememberedRoutes],
  Tools: [...toolRoutes, ...localServerRoutes],
  Connections: connectionRoutes,
  'The tenant file': configRoutes,
  'Keys, secrets and sign-ins': [...keyRoutes, ...signInRoutes],
  'Stops and windows': controlRoutes,
  'Evidence and status': [...evidenceRoutes, ...witnessRoutes, ...statusRoutes],
  'The deployment': [...operatorRoutes, ...diagnosticRoutes, ...schemaRoutes],
}

export const routes: readonly Route[] = Object.values(routeGroups).flat()
