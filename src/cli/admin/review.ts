// What the gateway says of a tenant file, given the tools that the tenant has.
import type { Review } from '../../core/wire/config.ts'
import { type Connection, RequestFailure } from '../connection.ts'
import type { ReadTenantFile } from '../tenant-file.ts'
import { remark, table } from '../terminal.ts'

function noteUnlisted(review: Review): Review {
  const { unlisted } = review
  if (unlisted.length > 0) remark(`The tools of ${unlisted.join(', ')} are not known, so their names were not checked.`)
  return review
}

/** A fault in the file is thrown with its line. */
export function checkedBy(gateway: Connection, source: ReadTenantFile): Promise<Review> {
  return gateway.send<Review>('POST', '/v1/config/check', { body: source.file }).catch((error: unknown) => {
    throw error instanceof RequestFailure && error.faults ? source.refuse(error.faults) : error
  })
}

/** Undefined where the tenant is new, or the gateway is too old to say. */
export async function reviewFile(gateway: Connection, source: ReadTenantFile): Promise<Review | undefined> {
  try {
    return noteUnlisted(await checkedBy(gateway, source))
  } catch (error) {
    if (!(error instanceof RequestFailure)) throw error
    if (error.code !== 'tenant_not_found' && error.code !== 'route_not_found') throw error
    remark(`Tool names cannot be checked yet. ${error.message}`)
    return undefined
  }
}

/** For after a change, which stands whatever becomes of this. */
export async function reviewInForce(gateway: Connection): Promise<Review | undefined> {
  try {
    return noteUnlisted(await gateway.send('GET', '/v1/config/check'))
  } catch (error) {
    if (!(error instanceof RequestFailure)) throw error
    remark(`Tool names were not checked. ${error.message}`)
    return undefined
  }
}

/** The rules that people wrote. A preset's are in the JSON. */
export function ruleLines(review: Review | undefined): string[] {
  const rows = (review?.rules ?? [])
    .filter(({ layer }) => layer !== 'preset')
    .map(({ id, verdict, mode, tools, last_matched_at }) => [
      id,
      verdict.toLowerCase() + (mode === 'monitor' ? ' (monitor)' : ''),
      tools === 0 && review?.unlisted.length ? '?' : String(tools ?? 'any'),
      last_matched_at ?? 'never',
    ])
  return rows.length > 0 ? [...table(['RULE', 'VERDICT', 'TOOLS', 'LAST MATCHED'], rows, ''), ''] : []
}
