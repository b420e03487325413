// The API's one table of routes.
import type { JsonObject } from '../../core/json/value.ts'
import { configRoutes } from './config.ts'
import { controlRoutes } from './controls.ts'
import { keyRoutes } from './keys.ts'
import { openApiDocument } from './openapi.ts'
import { operatorRoutes } from './operator.ts'
import { defineRootRoute, type Route } from './route.ts'

let document: JsonObject | undefined

export const routes: readonly Route[] = [
  ...configRoutes,
  ...keyRoutes,
  ...controlRoutes,
  ...operatorRoutes,
  defineRootRoute({
    method: 'GET',
    path: '/openapi.json',
    summary: 'This document',
    public: true,
    handle: () => {
      document ??= openApiDocument(routes)
      return document
    },
  }),
]
