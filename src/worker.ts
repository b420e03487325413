import { connectionsDoor } from './console/connections/door.tsx'
import { consoleDoor } from './console/door.ts'
import { loginDoor } from './console/login/door.ts'
import { operatorDoor } from './console/operator/door.tsx'
import { consume } from './delivery/consumer.ts'
import { app } from './doors/app.ts'
import type { OutboxMessage } from './gate/journal/message.ts'
import { withConnectionLimit } from './outbound/connections.ts'
import type { Env } from './platform/env.ts'

export { OutboundObject as BreakerObject } from './delivery/dispatcher.ts'
export { ActivityObject } from './objects/activity.ts'
export { AgentObject } from './objects/agent.ts'
export { DeedsObject } from './objects/deeds/object.ts'
export { DirectoryObject } from './objects/directory.ts'
export { LedgerObject } from './objects/ledger.ts'
export { MeterObject } from './objects/meter.ts'
export { SessionObject } from './objects/session.ts'
export { TenantObject } from './objects/tenant.ts'

// The console is built on the doors, so it is mounted from outside them.
app.route('/console', operatorDoor)
app.route('/t/:tenant/console', consoleDoor)
app.route('/t/:tenant/connections', connectionsDoor)
app.route('/t/:tenant', loginDoor)

/**
 * The gateway: its doors, its console and its queue consumers.
 *
 * @example
 * ```ts
 * export * from 'egret-gateway/worker'
 * export { default } from 'egret-gateway/worker'
 * ```
 */
const worker: ExportedHandler<Env, OutboxMessage> = {
  fetch: app.fetch,
  queue: (batch, env, context) => consume(batch, withConnectionLimit(env), context),
}

export default worker
