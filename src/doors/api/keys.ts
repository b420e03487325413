// API keys, secrets and signing keys.
import * as z from 'zod'
import { identifier } from '../../core/config/fields.ts'
import { signingSecrets, WEBHOOK_KEY_FAULT, webhookKey } from '../../core/config/webhooks.ts'
import { isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { listOf, wholeList } from '../../core/wire/common.ts'
import {
  keyRequestSchema,
  keySchema,
  keySetSchema,
  newKeySchema,
  secretRequestSchema,
  secretSchema,
  type Whoami,
  whoamiSchema,
} from '../../core/wire/keys.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { checkNotTestKey } from '../intents.ts'
import { defineRoute, type Route } from './route.ts'

const secretName = z.object({ name: identifier.describe("The secret's name.") })

export const keyRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/whoami',
    summary: 'Say whom the credential stands for',
    roles: ['admin', 'platform', 'agent', 'approver', 'auditor'],
    response: whoamiSchema,
    handle: ({ tenant, caller }): Whoami => ({
      tenant: tenant.slug,
      tenant_id: tenant.id,
      role: caller.role,
      name: caller.name,
      via: caller.via,
      key_id: caller.keyId,
      agent: caller.role === 'agent' ? caller.name : undefined,
      session: caller.session?.id,
      principal: caller.principal?.ref,
      states_request: caller.statesRequest,
      expires_at: caller.expiresAt === undefined ? null : isoTime(caller.expiresAt),
    }),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/keys',
    summary: 'Create an API key',
    roles: ['admin'],
    body: keyRequestSchema,
    response: newKeySchema,
    handle(context) {
      checkNotTestKey(context.env, context.body)
      return changeTenant(context, (object) => object.createKey(context.caller, context.body))
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/keys',
    summary: 'List API keys',
    roles: ['admin'],
    response: listOf(keySchema),
    handle: async ({ env, tenant }) => wholeList(await tenantObject(env, tenant.id).keys()),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/keys/{id}',
    summary: 'Revoke an API key, and the session tokens that it issued',
    roles: ['admin'],
    params: z.object({ id: z.string().describe("The key's id.") }),
    response: keySchema,
    handle: (context) => changeTenant(context, (object) => object.revokeKey(context.caller, context.params.id)),
  }),
  defineRoute({
    method: 'PUT',
    path: '/v1/secrets/{name+}',
    summary: 'Set a secret, which can never be read back',
    roles: ['admin'],
    params: secretName,
    body: secretRequestSchema,
    response: secretSchema,
    handle: ({ caller, params, body, ...context }) => {
      if (signingSecrets(context.tenant.config.webhooks).has(params.name) && !webhookKey(body.value)) {
        throw new EgretError('invalid_request', 'invalid_field', `value ${WEBHOOK_KEY_FAULT}.`, { param: 'value' })
      }
      return changeTenant(context, (object) => object.putSecret(caller, params.name, body.value))
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/secrets',
    summary: "List secrets' names",
    roles: ['admin'],
    response: listOf(secretSchema),
    handle: async ({ env, tenant }) => wholeList(await tenantObject(env, tenant.id).secrets()),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/secrets/{name+}',
    summary: 'Delete a secret',
    roles: ['admin'],
    params: secretName,
    response: secretSchema,
    handle: (context) => changeTenant(context, (object) => object.deleteSecret(context.caller, context.params.name)),
  }),
  defineRoute({
    method: 'GET',
    path: '/.well-known/jwks.json',
    summary: "The public keys that check this tenant's evidence",
    public: true,
    response: keySetSchema,
    handle: ({ tenant }) =>
      Response.json(tenant.keySet, { headers: { 'access-control-allow-origin': '*', 'cache-control': 'no-cache' } }),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/signing-keys',
    summary: 'Sign with a new key from now on, and retire the old one',
    roles: ['admin'],
    body: z.strictObject({}),
    response: keySetSchema,
    handle: (context) => changeTenant(context, (object) => object.rotateSigningKey(context.caller)),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/signing-keys/{kid}',
    summary: 'Revoke a signing key, so that nothing it signed verifies',
    roles: ['admin'],
    params: z.object({ kid: z.string().describe("The signing key's id. Revoking the one in use also replaces it.") }),
    response: keySetSchema,
    handle: (context) => changeTenant(context, (object) => object.revokeSigningKey(context.caller, context.params.kid)),
  }),
]
