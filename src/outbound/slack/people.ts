// Which Slack user is which approver. The link between them is an email address that Slack has confirmed.
import { MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { ApprovalTerms } from '../../core/policy/advice.ts'
import { personKey } from '../../gate/locator.ts'
import { keyStatus } from '../../tenancy/api-keys.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { callSlack, isSlackError, type Slack } from './api.ts'

interface SlackUser {
  id: string
  team_id?: string
  deleted?: boolean
  is_bot?: boolean
  is_stranger?: boolean
  is_email_confirmed?: boolean
  enterprise_user?: { enterprise_id?: string }
  profile?: { email?: string }
}

const EMAIL = /^[^\s@*]+@[^\s@]+$/
/** Slack allows about 50 look-ups a minute. Whoever presses a button is always looked up afresh. */
const REMEMBERED_MS = 5 * MINUTE
const MAX_REMEMBERED = 5000

const remembered = new BoundedMap<{ value: unknown; until: number }>(MAX_REMEMBERED)

async function recall<Value>({ tenant }: Slack, name: string, load: () => Promise<Value>): Promise<Value> {
  const key = `${tenant.id} ${tenant.documentHashes.secrets} ${tenant.documentHashes.config} ${name}`
  const known = remembered.get(key)
  if (known && known.until > Date.now()) return known.value as Value
  const value = await load()
  remembered.set(key, { value, until: Date.now() + REMEMBERED_MS })
  return value
}

/** The names that have the approver's role. Being in a channel gives nobody that role. */
function approverNames({ tenant, config }: Slack): Set<string> {
  const keys = [...tenant.keys.byId.values()]
  const holders = keys.filter((key) => key.role === 'approver' && keyStatus(key, Date.now()) === 'active')
  return new Set([...config.approvers, ...holders.map(({ name }) => name)].map(personKey))
}

function isAmong(names: ReadonlySet<string>, email: string): boolean {
  return EMAIL.test(email) && (names.has(email) || names.has(email.replace(/^[^@]*/, '*')))
}

/** Another organisation's members can share a channel, and their addresses are only their own admins' word. */
async function verifiedEmail(slack: Slack, user: SlackUser): Promise<string | undefined> {
  const home = await recall(slack, 'home', () =>
    callSlack<{ team_id: string; enterprise_id?: string }>(slack, 'auth.test'),
  )
  const isColleague =
    user.team_id === home.team_id || (home.enterprise_id && user.enterprise_user?.enterprise_id === home.enterprise_id)
  const isPerson = !user.deleted && !user.is_bot && !user.is_stranger
  return isColleague && isPerson && user.is_email_confirmed === true ? user.profile?.email : undefined
}

/** The approver that a Slack user is. Throws where they are none. */
export async function approverOf(slack: Slack, userId: string): Promise<string> {
  const { user } = await callSlack<{ user: SlackUser }>(slack, 'users.info', { user: userId })
  const email = await verifiedEmail(slack, user)
  if (email === undefined) {
    const message = 'Only a member of this workspace, with an email address that Slack has confirmed, can answer here.'
    throw new EgretError('permission', 'email_unverified', message)
  }
  if (isAmong(approverNames(slack), personKey(email))) return email
  const message = `${email} is not an approver. An admin can add the address to slack.approvers in the tenant file.`
  throw new EgretError('permission', 'not_an_approver', message)
}

/** The approvers that a held call is put to, and how many of those that its rules name have no such role. */
export function askedOf(
  slack: Slack,
  { requirements }: ApprovalTerms,
  principal: string | undefined,
): { emails: string[]; unknown: number } {
  const names = approverNames(slack)
  const asked = requirements.flatMap(({ approvers, allowPrincipal }) =>
    (approvers?.map(personKey) ?? [...names].filter((name) => EMAIL.test(name))).filter(
      (name) => allowPrincipal || principal === undefined || name !== personKey(principal),
    ),
  )
  const distinct = [...new Set(asked)]
  const emails = distinct.filter((name) => isAmong(names, name))
  return { emails, unknown: distinct.length - emails.length }
}

/** The id of the Slack user whose verified address this is, if there is one. */
export function userIdOf(slack: Slack, email: string): Promise<string | undefined> {
  return recall(slack, `user ${email}`, async () => {
    try {
      const { user } = await callSlack<{ user: SlackUser }>(slack, 'users.lookupByEmail', { email })
      return (await verifiedEmail(slack, user)) === undefined ? undefined : user.id
    } catch (error) {
      if (isSlackError(error, 'users_not_found')) return undefined
      throw error
    }
  })
}
