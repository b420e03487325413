// Serving deeds: one by its id, or the whole chain.
import * as z from 'zod'
import { utf8 } from '../../core/crypto/bytes.ts'
import { EgretError } from '../../core/errors.ts'
import { validate } from '../../core/validate.ts'
import type { Deed } from '../../deedglass/deed.ts'
import { idPattern } from '../../deedglass/grammar.ts'
import { pseudonym, withPrefix } from '../../deedglass/issuer.ts'
import { mint, mintsDeeds } from '../../objects/deeds/minting.ts'
import { deedsOf } from '../../objects/deeds/object.ts'
import { requireRole } from '../../tenancy/caller.ts'
import type { DeedglassVisit } from './wire.ts'

const DEED_ID = idPattern('deed')
/** Keeps one request within a Worker's subrequests. */
const MAX_PAGES = 900

const chainQuery = z.object({ after: z.coerce.number().int().min(0).default(0) })

/** An ending that delivery has not yet brought is minted here, so that a reader never waits on the queue. */
async function findOrMint({ env, tenant }: DeedglassVisit, id: string): Promise<string | undefined> {
  const deeds = deedsOf(env, tenant)
  const found = await deeds.find(id)
  if (found !== undefined || !mintsDeeds(tenant)) return found
  await mint(env, tenant, [withPrefix('act', id)])
  return deeds.find(id)
}

/** Another agent's deed is as absent as one that never was. */
export async function readDeed(visit: DeedglassVisit, id: string): Promise<{ text: string; deed: Deed }> {
  const { tenant, caller } = visit
  const text = DEED_ID.test(id) ? await findOrMint(visit, id) : undefined
  const deed: Deed | undefined = text && JSON.parse(text)
  const isOwn = caller.role !== 'agent' || deed?.body.agent?.id === pseudonym(tenant, 'agt', caller.name)
  if (text && deed && isOwn) return { text, deed }
  throw new EgretError('not_found', 'deed_not_found', 'No such deed. An action has one once it has ended.', {
    param: 'id',
  })
}

/** The chain as JSON Lines. */
export async function streamChain({ env, tenant, caller }: DeedglassVisit, query: unknown): Promise<ReadableStream> {
  requireRole(caller, ['admin', 'auditor'])
  const deeds = deedsOf(env, tenant)
  let { after } = validate(chainQuery, query)
  // Read before the answer begins, so that an outage is an error and not an empty chain.
  let page = await deeds.after(after)
  let pages = 0
  return new ReadableStream({
    async pull(controller) {
      if (page.length === 0) return controller.close()
      controller.enqueue(utf8(`${page.join('\n')}\n`))
      after += page.length
      page = ++pages < MAX_PAGES ? await deeds.after(after) : []
    },
  })
}
