// Stops, and shadow and break-glass windows.
import * as z from 'zod'
import { agentName, toolName } from '../../core/config/fields.ts'
import { listOf, wholeList } from '../../core/wire/common.ts'
import {
  liftedStopSchema,
  stopRequestSchema,
  stopSchema,
  type WindowView,
  windowRequestSchema,
  windowSchema,
} from '../../core/wire/controls.ts'
import type { Stop } from '../../gate/tenant.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { knownNames, nameWarning } from '../known-names.ts'
import { defineRoute, type Route } from './route.ts'

function stopRoutes<Params extends z.ZodObject>(
  path: string,
  subject: string,
  params: Params,
  stopOf: (params: z.output<Params>) => Stop,
): Route[] {
  const stop = (parsed: unknown): Stop => stopOf(parsed as z.output<Params>)
  return [
    defineRoute({
      method: 'PUT',
      path,
      summary: `Stop every call of ${subject}, within 5 s`,
      roles: ['admin'],
      params,
      body: stopRequestSchema,
      response: stopSchema,
      async handle(context) {
        const asked = stop(context.params)
        const placed = await changeTenant(context, (object) =>
          object.placeStop(context.caller, asked, context.body.reason),
        )
        if (asked.scope === 'tenant') return placed
        return { ...placed, warning: nameWarning(context, await knownNames(context), asked.scope, asked.name) }
      },
    }),
    defineRoute({
      method: 'DELETE',
      path,
      summary: `Lift the stop on ${subject}`,
      roles: ['admin'],
      params,
      response: liftedStopSchema,
      handle: async ({ caller, params, ...context }) => ({
        lifted: await changeTenant(context, (object) => object.liftStop(caller, stop(params))),
      }),
    }),
  ]
}

function windowRoutes(kind: WindowView['kind'], name: string, effect: string): Route[] {
  return [
    defineRoute({
      method: 'POST',
      path: `/v1/${name}`,
      summary: `Open a ${name} window, in which ${effect}`,
      roles: ['admin'],
      body: windowRequestSchema,
      response: windowSchema,
      handle: (context) => changeTenant(context, (object) => object.openWindow(context.caller, kind, context.body)),
    }),
    defineRoute({
      method: 'GET',
      path: `/v1/${name}`,
      summary: `List ${name} windows, newest first`,
      roles: ['admin', 'auditor'],
      response: listOf(windowSchema),
      handle: async ({ env, tenant }) => {
        const windows = await tenantObject(env, tenant.id).windows()
        return wholeList(windows.filter((window) => window.kind === kind))
      },
    }),
    defineRoute({
      method: 'DELETE',
      path: `/v1/${name}/{id}`,
      summary: `End a ${name} window early`,
      roles: ['admin'],
      params: z.object({ id: z.string().describe("The window's id.") }),
      response: windowSchema,
      handle: (context) => changeTenant(context, (object) => object.endWindow(context.caller, kind, context.params.id)),
    }),
  ]
}

export const controlRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/stops',
    summary: 'List the stops in force',
    roles: ['admin', 'auditor'],
    response: listOf(stopSchema),
    handle: async ({ env, tenant }) => wholeList(await tenantObject(env, tenant.id).stops()),
  }),
  ...stopRoutes('/v1/stops/tenant', 'the tenant', z.object({}), () => ({ scope: 'tenant' })),
  ...stopRoutes(
    '/v1/stops/agents/{name+}',
    'an agent',
    z.object({ name: agentName.describe("The agent's exact name.") }),
    ({ name }) => ({
      scope: 'agent',
      name,
    }),
  ),
  ...stopRoutes(
    '/v1/stops/tools/{name+}',
    'a tool',
    z.object({
      name: toolName.describe(
        "The tool's exact name, or its name on the MCP endpoint. Its aliases in the catalogue are covered too.",
      ),
    }),
    ({ name }) => ({
      scope: 'tool',
      name,
    }),
  ),
  ...windowRoutes('shadow', 'shadow', "the policy's verdicts are only advice"),
  ...windowRoutes('break_glass', 'break-glass', 'calls run without the policy or a remote authority'),
]
