// The real gate, journal, meter, index, ledger and delivery, joined by ports that fail.

import { TENANT_CHAIN } from '../../src/core/evidence/record.ts'
import { deliverToLog, type LogPorts } from '../../src/delivery/log.ts'
import { deliverNotices } from '../../src/delivery/notices.ts'
import { Gate } from '../../src/gate/gate.ts'
import { extendChain, headAfter } from '../../src/gate/journal/chain.ts'
import { INDEX, LOG, type OutboxMessage } from '../../src/gate/journal/message.ts'
import { METER } from '../../src/gate/notices.ts'
import type { GatePorts } from '../../src/gate/ports.ts'
import type { UpstreamAnswer, UpstreamCall } from '../../src/gate/upstream.ts'
import { Ledger } from '../../src/ledger/ledger.ts'
import { SqlActivity } from '../../src/platform/sql-activity.ts'
import { SqlMeter } from '../../src/platform/sql-meter.ts'
import { SqlSessionStore } from '../../src/platform/sql-session.ts'
import { memoryLedger } from '../support/memory-ledger.ts'
import { Host, type Instance } from './host.ts'
import { copy } from './storage.ts'
import { TENANT } from './tenant.ts'
import { Injected, type World } from './world.ts'

/** Changes a session's ports, to show that the checks notice a fault in the gate's surroundings. */
export type Sabotage = (ports: GatePorts) => GatePorts

export class System {
  tenant = TENANT
  /** Each time that a tool ran, with whether its release was on disk by then. */
  readonly runs: { action: string; job: unknown; wasReleased: boolean }[] = []
  readonly endingsHooked = new Set<string>()
  /** What went wrong that no injected fault explains. */
  readonly surprises: unknown[] = []
  readonly sessions = new Map<string, Host<Gate>>()
  readonly meter: Host<SqlMeter>
  readonly index: Host<SqlActivity>
  readonly ledger: Host<Ledger>
  readonly #ledgerPorts = memoryLedger(TENANT.id, TENANT.signer).ports
  readonly #world: World
  readonly #sabotage: Sabotage
  #queue: OutboxMessage<any>[] = []

  constructor(world: World, sabotage: Sabotage = (ports) => ports) {
    this.#world = world
    this.#sabotage = sabotage
    this.meter = new Host(world, ({ storage, clock }) => new SqlMeter(storage, clock.now))
    this.index = new Host(world, ({ storage }) => new SqlActivity(storage))
    this.ledger = new Host(
      world,
      (instance) => new Ledger(TENANT.id, { ...this.#ledgerPorts, store: this.#ledgerStore(instance) }),
    )
  }

  /** The ledger as an auditor finds it once the faults have stopped. */
  settledLedger() {
    return new Ledger(TENANT.id, this.#ledgerPorts)
  }

  publishPolicy() {
    const data = { policy: TENANT.policy.hash, catalogue: TENANT.catalogue.hash }
    const entry = { type: 'admin', event: 'config.written', actor: { role: 'operator' }, data } as const
    const { bodies } = extendChain({ tenant: TENANT.id, chain: TENANT_CHAIN }, headAfter(undefined), this.#world.now, [
      { entry },
    ])
    return this.settledLedger().append([{ chain: TENANT_CHAIN, from: 0, records: bodies }])
  }

  session(chain: string): Host<Gate> {
    const make = (instance: Instance) =>
      new Gate({ tenant: TENANT.id, chain }, this.#sabotage(this.#gatePorts(instance, host)))
    const host: Host<Gate> = this.sessions.get(chain) ?? new Host(this.#world, make)
    this.sessions.set(chain, host)
    return host
  }

  readonly note = (error: unknown) => {
    if (!(error instanceof Injected)) this.surprises.push(error)
  }

  #gatePorts({ storage, clock, check }: Instance, host: Host<Gate>): GatePorts {
    const world = this.#world
    const whileLive =
      <Args extends unknown[], Result>(send: (...args: Args) => Promise<Result>) =>
      async (...args: Args) => {
        check()
        return send(...args)
      }
    return {
      store: new SqlSessionStore(storage),
      clock,
      sender: {
        send: whileLive((message: OutboxMessage) => world.across('send', () => this.#enqueue(copy(message)))),
        reportBacklog: () => undefined,
      },
      tenant: async () => (world.chance(0.1) ? world.across('lease', () => this.tenant) : this.tenant),
      upstreams: {
        find: async () => world.sleep(world.below(20)).then(() => ({ status: 'ready', argsFault: () => null })),
        timeoutMs: () => 5000,
        isHealthy: () => !world.chance(0.2),
        allow: () => world.across('breaker', () => !world.chance(0.2)),
        call: whileLive((_tenant, call: UpstreamCall) => this.#runTool(call, host)),
        attach: () => undefined,
      },
      meter: {
        reserve: whileLive((action, charges) => this.meter.call('reserve', (meter) => meter.reserve(action, charges))),
        refund: whileLive((action) => this.meter.call('refund', (meter) => meter.refund(action))),
      },
      index: {
        note: whileLive((entries) => this.index.call('index', (index) => index.note(entries))),
        linkPrincipal: whileLive((...link) => this.index.call('index', (index) => index.linkPrincipal(...link))),
        linkApprover: whileLive((...link) => this.index.call('index', (index) => index.linkApprover(...link))),
        unlinkApprover: whileLive((...link) => this.index.call('index', (index) => index.unlinkApprover(...link))),
        unlinkPrincipal: whileLive((key, chain) =>
          this.index.call('index', (index) => index.unlinkPrincipal(key, chain)),
        ),
      },
      onError: this.note,
    }
  }

  async #runTool({ action, args }: UpstreamCall, { disk }: Host<Gate>): Promise<UpstreamAnswer> {
    const stored: string[] = disk.query('SELECT bodies FROM commits').flatMap(({ bodies }) => bodies.split('\n'))
    const wasReleased = stored.some((body) => body.includes('"type":"release"') && JSON.parse(body).action === action)
    if (this.#world.strikes('upstream unreachable')) return { kind: 'unsent', code: 'unreachable', message: '' }
    await this.#world.across('upstream', () => this.runs.push({ action, job: args.job, wasReleased }))
    if (this.#world.chance(0.1)) return { kind: 'failed', code: 'http_400', message: 'No.' }
    return { kind: 'executed', result: { job: args.job, text: 'Write to omar@quay.test' } }
  }

  #ledgerStore({ check }: Instance) {
    const world = this.#world
    return new Proxy(this.#ledgerPorts.store, {
      get:
        (store: any, method: string) =>
        (...args: unknown[]) => {
          check()
          if (method.startsWith('put') && world.strikes('log write lost')) throw new Injected('log write')
          const result = store[method](...args)
          if (method.startsWith('put') && world.strikes('log write done but reported failed'))
            throw new Injected('log write')
          return result
        },
    })
  }

  /** Messages vanish, repeat, and overtake one another. */
  #enqueue(message: OutboxMessage) {
    const world = this.#world
    if (world.strikes('message vanished')) return
    for (let copies = world.strikes('message repeated') ? 2 : 1; copies > 0; copies--) {
      world.after(world.strikes('message overtaken') ? world.below(20_000) : 0, () => {
        if (this.#queue.push(message) === 1) world.after(world.below(500), () => this.#consume())
      })
    }
  }

  #consume() {
    const batch = this.#queue
    this.#queue = []
    const ports: LogPorts = {
      append: (_tenant, ranges) => this.ledger.call('append', (ledger) => ledger.append(ranges)),
      follow: (_tenant, entries) => this.index.call('index', (index) => index.note(entries)),
      confirm: ({ chain }, confirmation) => this.session(chain).call('confirm', (gate) => gate.confirm(confirmation)),
    }
    const logged = batch.filter(({ destination }) => destination === LOG)
    if (logged.length > 0) deliverToLog(ports, TENANT.id, logged).catch(this.note)
    for (const message of batch.filter(({ destination }) => destination !== LOG)) {
      const deliver = async (notice: any) => {
        if (message.destination === METER) await this.meter.call('refund', (meter) => meter.refund(notice))
        else if (message.destination === INDEX) await ports.follow(TENANT.id, [notice])
        else await this.#world.across('webhook', () => this.endingsHooked.add(notice.data.id))
      }
      deliverNotices(message, deliver, () => this.#world.now)
        .then((confirmation) => ports.confirm(message, confirmation))
        .catch(this.note)
    }
  }
}
