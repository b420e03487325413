// A mock of Slack, written from its documentation. Nothing here has met Slack itself.
import { createHmac, randomBytes } from 'node:crypto'
import manifest from '../../docs/guides/slack-app-manifest.json' with { type: 'json' }
import { type Received, recordingServer } from './http-server.ts'

export const CHANNEL = 'C0APPROVALS'
const TEAM = 'T0ACME'
const SCOPES: Record<string, string[]> = {
  'auth.test': [],
  'chat.postMessage': ['chat:write'],
  'chat.update': ['chat:write'],
  'users.info': ['users:read'],
  'users.lookupByEmail': ['users:read.email'],
}
/** Requests a minute, by each method's tier. Posting is limited by channel. */
const PER_MINUTE: Record<string, number> = { 'chat.update': 50, 'users.lookupByEmail': 50, 'users.info': 100 }

const nodesOf = (value: any): any[] =>
  typeof value === 'object' && value ? [value, ...Object.values(value).flatMap(nodesOf)] : []

/** The limits of Block Kit. */
export function areValidBlocks(blocks: any[]): boolean {
  const isWithin = (text: unknown, most: number) => typeof text === 'string' && text !== '' && text.length <= most
  const isValid = (node: any) => {
    if (node.type === 'plain_text' || node.type === 'mrkdwn') return isWithin(node.text, 3000)
    if (node.type === 'text') return isWithin(node.text, 12_000)
    if (node.type === 'button') return isWithin(node.text.text, 75) && isWithin(node.value ?? node.url, 2000)
    if (node.type === 'actions')
      return new Set(node.elements.map((e: any) => e.action_id)).size === node.elements.length
    return node.elements?.length !== 0
  }
  return blocks.length <= 50 && JSON.stringify(blocks).length < 13_000 && nodesOf(blocks).every(isValid)
}

export const wordsOf = ({ blocks }: any): string =>
  nodesOf(blocks)
    .flatMap(({ text }) => (typeof text === 'string' ? text : []))
    .join('')
export const buttonsOf = ({ blocks }: any): any[] => nodesOf(blocks).filter(({ type }) => type === 'button')

/** `people` are by user id, and are confirmed members at acme.test unless they say otherwise. */
export async function mockSlack(people: Record<string, object>, { burst = 10 } = {}) {
  const users = Object.entries(people).map(([id, user]) => ({
    id,
    team_id: TEAM,
    is_email_confirmed: true,
    profile: { email: `${id.slice(1).toLowerCase()}@acme.test` },
    ...user,
  }))
  const slack = {
    token: `xoxb-${randomBytes(8).toString('hex')}`,
    signingSecret: randomBytes(16).toString('hex'),
    messages: [] as any[],
    /** What was said to one person, through a `response_url`. */
    replies: [] as { user: string; text: string }[],
    rateLimited: 0,
    /** Requests that came before a `Retry-After` had passed. */
    tooEarly: 0,
    isInChannel: true,
    failures: 0,
  }
  const buckets = new Map<string, { tokens: number; at: number; retryAt: number }>()
  const secondsToWait = (key: string, size: number, perSecond: number): number => {
    const now = Date.now()
    const bucket = buckets.get(key) ?? { tokens: size, at: now, retryAt: 0 }
    buckets.set(key, bucket)
    if (now < bucket.retryAt - 20) slack.tooEarly++
    bucket.tokens = Math.min(size, bucket.tokens + ((now - bucket.at) / 1000) * perSecond)
    bucket.at = now
    const wait = Math.max(0, Math.ceil((1 - bucket.tokens) / perSecond))
    if (wait === 0) bucket.tokens--
    else bucket.retryAt = now + wait * 1000
    return wait
  }
  const methods: Record<string, (args: any) => object | string> = {
    'auth.test': () => ({ team_id: TEAM }),
    'users.info': (args) => users.filter(({ id }) => id === args.user).map((user) => ({ user }))[0] ?? 'user_not_found',
    'users.lookupByEmail': ({ email }) =>
      users.filter(({ profile }) => profile.email === email).map((user) => ({ user }))[0] ?? 'users_not_found',
    'chat.postMessage'(args) {
      const isPerson = users.some(({ id }) => id === args.channel)
      if (!isPerson && ![CHANNEL, '#approvals'].includes(args.channel)) return 'channel_not_found'
      if (!isPerson && !slack.isInChannel) return 'not_in_channel'
      const place = { channel: isPerson ? `D${args.channel}` : CHANNEL, ts: `1700000000.${slack.messages.length}00` }
      slack.messages.push({ ...args, ...place })
      return place
    },
    'chat.update'(args) {
      const message = slack.messages.find(({ channel, ts }) => channel === args.channel && ts === args.ts)
      return message ? { ts: Object.assign(message, args).ts } : 'message_not_found'
    },
  }
  const answer = ({ path, headers, body }: Received) => {
    const [, kind, name = ''] = path.split('/')
    if (kind === 'actions') {
      const { response_type, replace_original, text } = JSON.parse(body)
      if (response_type === 'ephemeral' && replace_original === false) slack.replies.push({ user: name, text })
      return { ok: true }
    }
    if (slack.failures > 0 && slack.failures--) return new Response('upstream error', { status: 503 })
    const args: any = Object.fromEntries(new URLSearchParams(body))
    const refuse = (error: string) => ({ ok: false, error })
    if (!methods[name]) return refuse('unknown_method')
    if (headers.authorization !== `Bearer ${slack.token}`) return refuse('invalid_auth')
    if (!SCOPES[name]!.every((scope) => manifest.oauth_config.scopes.bot.includes(scope)))
      return refuse('missing_scope')
    const perMinute = PER_MINUTE[name] ?? 600
    const wait =
      name === 'chat.postMessage'
        ? secondsToWait(args.channel, burst, 1)
        : secondsToWait(name, perMinute, perMinute / 60)
    if (wait > 0) {
      slack.rateLimited++
      return Response.json(refuse('ratelimited'), { status: 429, headers: { 'retry-after': String(wait) } })
    }
    args.blocks &&= JSON.parse(args.blocks)
    if (args.blocks && !areValidBlocks(args.blocks)) return refuse('invalid_blocks')
    const result = methods[name](args)
    return typeof result === 'string' ? refuse(result) : { ok: true, ...result }
  }
  const server = await recordingServer(answer)

  /** The request that Slack makes when `user` presses one of a message's buttons. */
  const pressOf = (message: any, user: string, id: string, sentAt = Math.floor(Date.now() / 1000)) => {
    const payload = {
      type: 'block_actions',
      team: { id: TEAM },
      user: { id: user, team_id: TEAM },
      container: { type: 'message', channel_id: message.channel, message_ts: message.ts },
      message,
      response_url: `${server.url}/actions/${user}`,
      actions: buttonsOf(message).filter(({ action_id }) => action_id === id),
    }
    const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString()
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-slack-request-timestamp': String(sentAt),
      'x-slack-signature': `v0=${createHmac('sha256', slack.signingSecret).update(`v0:${sentAt}:${body}`).digest('hex')}`,
    }
    return { body, headers }
  }
  const path = manifest.settings.interactivity.request_url.split('/t/acme')[1]!
  return Object.assign(slack, server, { pressOf, path })
}
