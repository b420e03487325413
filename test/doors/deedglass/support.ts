import { expect } from 'vitest'
import { deedglass } from '../../support/deedglass-client.ts'
import { ok } from '../../support/gateway.ts'
import type { useShops } from '../../support/shop.ts'

type OpenShop = ReturnType<typeof useShops>

export const id = (prefix: string) => expect.stringMatching(new RegExp(`^${prefix}_[0-7][0-9a-hjkmnp-tv-z]{25}$`))
export const INVALID = '400 invalid_request_error validation_failed'
export const CONFLICT = '409 invalid_request_error conflict'
export const REPLAYED = 'deedglass-idempotent-replayed'

/** Opens shops that also have a Deedglass client, and an approver's `answer`. */
export const withDeedglass =
  (openShop: OpenShop) =>
  async (...given: Parameters<OpenShop>) => {
    const shop = await openShop(...given)
    const answer = (action: string, decision: string, reason?: string) =>
      ok(shop.approver.post(`/v1/actions/${action}/answer`, { decision, reason }))
    return { ...shop, answer, dg: await deedglass(shop) }
  }
