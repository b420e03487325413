// The throw-away tenant. Its calls are in caller mode, so they need no upstream and no tool ever runs.
import { randomBytes, randomUUID } from 'node:crypto'
import type { ActionView } from '../../core/wire/action.ts'
import type { StatusReport } from '../../core/wire/status.ts'
import { Connection, RequestFailure } from '../connection.ts'

export const TOOLS = {
  allowed: 'doctor.allowed',
  refused: 'doctor.refused',
  held: 'doctor.held',
  stopped: 'doctor.stopped',
}

const SESSION = 'doctor'
const TENANT_FILE = {
  policy: {
    extends: 'none',
    rules: [
      { id: 'allow', match: { tool: [TOOLS.allowed, TOOLS.stopped] }, verdict: 'allow' },
      { id: 'refuse', match: { tool: TOOLS.refused }, verdict: 'deny' },
      { id: 'hold', match: { tool: TOOLS.held }, verdict: 'step_up' },
    ],
  },
  // It limits nothing. It makes the held call pass through the object that counts budgets.
  budgets: [{ id: 'held', match: { tool: TOOLS.held }, calls: 10 }],
}

export class TrialTenant {
  readonly slug: string = `doctor-${randomBytes(8).toString('hex')}`
  readonly admin: Connection
  /** The latest answer about each call, by the action's id. The evidence must hold them all. */
  readonly actions = new Map<string, ActionView>()
  readonly #gateway: Connection
  readonly #keys = { agent: '', approver: '' }
  #mayExist = false

  constructor(gateway: Connection, operatorKey: string) {
    this.#gateway = gateway
    this.admin = new Connection({ url: `${gateway.url}/t/${this.slug}`, apiKey: operatorKey })
  }

  /** True as soon as it was asked for, since a request that fails may still have made it. */
  get mayExist(): boolean {
    return this.#mayExist
  }

  async create(): Promise<void> {
    this.#mayExist = true
    await this.admin.send('PUT', '/v1/config', { body: TENANT_FILE, headers: { 'if-none-match': '*' } })
    for (const role of ['agent', 'approver'] as const) {
      const body = { role, name: `doctor-${role}`, expires_in: '1h' }
      this.#keys[role] = (await this.admin.send<{ key: string }>('POST', '/v1/keys', { body })).key
    }
  }

  call(tool: string, idempotencyKey: string = randomUUID()): Promise<ActionView> {
    const body = { tool, session: SESSION, mode: 'caller' }
    return this.#post('agent', '/v1/actions', body, { 'idempotency-key': idempotencyKey })
  }

  approve({ id }: ActionView): Promise<ActionView> {
    return this.#post('approver', `/v1/actions/${id}/answer`, { decision: 'approve' })
  }

  claim({ id }: ActionView): Promise<ActionView> {
    return this.#post('agent', `/v1/actions/${id}/claim`, { claim: randomUUID(), args: {} })
  }

  report({ id }: ActionView): Promise<ActionView> {
    return this.#post('agent', `/v1/actions/${id}/result`, { outcome: 'EXECUTED' })
  }

  status(): Promise<StatusReport> {
    return this.admin.send('GET', '/v1/status')
  }

  async remove(): Promise<void> {
    if (this.actions.size > 0) {
      // A deletion wipes the sessions that the log lists. This export lists ours there, even where the queue has not.
      await this.admin
        .open('GET', '/v1/evidence', { query: { session: SESSION } })
        .then((response) => response.arrayBuffer())
        .catch(() => undefined)
    }
    await this.#gateway.send('DELETE', `/v1/tenants/${this.slug}`).catch((error: unknown) => {
      if (!(error instanceof RequestFailure && error.code === 'tenant_not_found')) throw error
    })
  }

  async #post(role: 'agent' | 'approver', path: string, body: object, headers = {}): Promise<ActionView> {
    const caller = new Connection({ url: this.admin.url, apiKey: this.#keys[role] })
    const action = await caller.send<ActionView>('POST', path, { body, headers })
    this.actions.set(action.id, action)
    return action
  }
}
