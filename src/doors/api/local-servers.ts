import * as z from 'zod'
import { localServerName } from '../../core/config/local-servers.ts'
import { MAX_ARGS_DEPTH } from '../../core/limits.ts'
import { listOf, wholeList } from '../../core/wire/common.ts'
import { localToolSchema, localToolsSchema } from '../../core/wire/local-servers.ts'
import { forgetServer, judgeTools, MAX_LOCAL_PINS_CHARS } from '../local-servers.ts'
import { defineRoute, type Route } from './route.ts'

const params = z.object({ name: localServerName.describe("The local server's name, as `egret mcp --name` gives it.") })

export const localServerRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/local-servers/{name}/tools',
    summary: 'Compare the tools of an MCP server that the caller runs with their pins, and pin those that are new',
    roles: ['agent', 'platform'],
    params,
    body: localToolsSchema,
    maxBodyBytes: MAX_LOCAL_PINS_CHARS,
    maxDepth: 4 * MAX_ARGS_DEPTH,
    response: listOf(localToolSchema),
    handle: async (context) => wholeList(await judgeTools(context, context.params.name, context.body.tools)),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/local-servers/{name}',
    summary: "Remove a local server's pins. What it lists next is pinned anew",
    roles: ['admin'],
    params,
    response: params,
    async handle(context) {
      await forgetServer(context, context.params.name)
      return context.params
    },
  }),
]
