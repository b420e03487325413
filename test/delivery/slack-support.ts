import { onTestFinished } from 'vitest'
import { ok } from '../support/gateway.ts'
import type { useShops } from '../support/shop.ts'
import { mockSlack } from '../support/slack.ts'

const PEOPLE = {
  UANN: {},
  UBOB: { profile: { email: 'Bob@acme.test' } },
  UCAT: {},
  UDAN: {},
  UNEW: { is_email_confirmed: false },
  UEXT: { team_id: 'T0OTHER', profile: { email: 'ann@acme.test' } },
  UGUEST: { profile: { email: 'guest@elsewhere.test' } },
}

export const WAIT = { timeout: 30_000, interval: 20 }

export async function shopWithSlack(
  openShop: ReturnType<typeof useShops>,
  section: object,
  approval?: object,
  burst?: number,
) {
  const slack = await mockSlack(PEOPLE, { burst })
  onTestFinished(slack.close)
  const secrets = { bot_token: { secret: 'bot' }, signing_secret: { secret: 'signing' } }
  const configOf = (more: object) => ({
    approval,
    slack: { ...secrets, api_url: `${slack.url}/api/`, ...section, ...more },
  })
  const shop = await openShop(configOf({}))
  await ok(shop.admin.put('/v1/secrets/bot', { value: `${slack.token}\n` }))
  await ok(shop.admin.put('/v1/secrets/signing', { value: slack.signingSecret }))
  const send = ({ body, headers }: ReturnType<typeof slack.pressOf>) => shop.anonymous.post(slack.path, body, headers)
  const press = (message: any, user: string, button: string) => ok(send(slack.pressOf(message, user, button)))
  return {
    shop,
    slack,
    send,
    press,
    change: (more: object, sections = {}) => shop.reconfigure({ ...configOf(more), ...sections }),
  }
}
