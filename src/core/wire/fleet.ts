// The operator's view of every tenant, and the move of one to another template.
import * as z from 'zod'
import { TEMPLATE_REF } from '../config/policy.ts'
import { faultSchema, pageQuery } from './common.ts'
import { tenantSchema } from './tenants.ts'

/** Each tenant on a page costs two calls to objects. */
const MAX_FLEET_PAGE = 100

const templateRef = z.string().regex(TEMPLATE_REF, 'must be a template and its version, such as baseline@2')

export const fleetQuery = pageQuery.extend({
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(MAX_FLEET_PAGE)
    .default(MAX_FLEET_PAGE)
    .describe('The most tenants to list.'),
  search: z.string().max(63).optional().describe('Only tenants whose slug holds this.'),
  activity: z.stringbool().default(true).describe('False leaves out the calls, the approvals and the lag.'),
})

export const fleetTenantSchema = tenantSchema.extend({
  template: z.string().nullable().optional().describe('The template version that it extends, or null for none.'),
  moved_from: z.string().optional().describe('The version from which a rollout brought it to that one.'),
  open_breakers: z.array(z.string()).optional().describe('The targets whose breakers are open.'),
  calls: z.int().optional().describe('In the last 24 hours.'),
  waiting_approvals: z.int().optional().describe('Calls that wait for a person.'),
  lag_seconds: z.int().optional().describe('How far its slowest destination is behind.'),
  error: z.string().optional().describe('Why some of these could not be read.'),
})

export const moveSchema = z.strictObject({
  from: templateRef.describe('Refuses unless the tenant extends this, or has already moved.'),
  to: templateRef.describe('What the tenant is to extend.'),
  back: z.boolean().optional().describe('Undoes the move that brought the tenant from `to`.'),
  dry_run: z.boolean().optional().describe('Makes every check, and changes nothing.'),
})

export const movedSchema = z.object({
  moved: z.boolean().describe('False for a dry run, and for a tenant that was there already.'),
  warnings: z.array(faultSchema).describe('What was accepted, but is probably not what was meant.'),
})

export type FleetQuery = z.output<typeof fleetQuery>
export type FleetTenant = z.output<typeof fleetTenantSchema>
export type Move = z.output<typeof moveSchema>
export type Moved = z.output<typeof movedSchema>
