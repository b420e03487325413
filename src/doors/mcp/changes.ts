// Tells a listening client that a list has changed: in an upstream, or by the tenant's own settings. A notice holds
// nothing of the upstream's, so the client learns what changed only from the list, which is pinned.
import { HOUR, MINUTE, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { within } from '../../core/timeout.ts'
import { windowFor } from '../../gate/tenant.ts'
import { withConnectionLimit } from '../../outbound/connections.ts'
import { OFFERS, type Offer } from '../../outbound/mcp/handshake.ts'
import { pinsOf } from '../../outbound/mcp/pins.ts'
import { changeNotice, UpstreamWatch } from '../../outbound/mcp/watch.ts'
import { allTargets, type Target } from '../../outbound/target.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { InFlight, type Leave } from '../../tenancy/in-flight.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { UpstreamLists } from '../upstream-lists.ts'
import type { McpVisit, Peer } from './peer.ts'
import { Reply } from './reply.ts'

const MAX_STREAMS = 200
const MAX_WATCHED_UPSTREAMS = 20
const MAX_STREAM_MS = HOUR
const LOOK_EVERY_MS = SECOND
const READMIT_EVERY_MS = MINUTE
const KEEP_ALIVE_MS = 15 * SECOND
/** Notices that come this close together are sent as one. */
const GATHER_MS = 200
const READY_WAIT_MS = SECOND

/** By tenant, in this isolate. */
const streams = new BoundedMap<InFlight>(20_000)

export interface Listener {
  onChange(offer: Offer): void
  isListening(): boolean
  /** The stream has lasted its time, or its credential no longer holds. */
  onEnd(): void
}

function targetsOf({ env, tenant, only }: McpVisit): Target[] {
  return allTargets(env, tenant).filter(({ name }) => !only || name === only.name)
}

/** What the list of tools depends on, besides the upstreams and the tenant file. */
function toolsState(visit: McpVisit): string {
  const { tenant, caller } = visit
  const held = targetsOf(visit).map((target) => [...pinsOf(target)].flatMap(([name, pin]) => (pin.changed ? name : [])))
  return JSON.stringify([tenant.documentHashes.policy, windowFor(tenant, caller.name, Date.now()), held.flat()])
}

export class ChangeWatch {
  readonly #peer: Peer
  readonly #listener: Listener
  readonly #places: InFlight
  readonly #gathered = new Set<Offer>()
  #visit: McpVisit
  #leave: Leave | null = null
  #upstreams: UpstreamWatch[] = []
  #isStopped = false
  /** Resolves once the upstreams are being listened to, or have taken too long. */
  readonly ready: Promise<unknown>

  constructor(visit: McpVisit, peer: Peer, listener: Listener) {
    this.#visit = { ...visit, env: withConnectionLimit(visit.env) }
    this.#peer = peer
    this.#listener = listener
    this.#places = streams.get(visit.tenant.id) ?? new InFlight()
    streams.set(visit.tenant.id, this.#places)
    this.#keepPlace()
    this.ready = within(READY_WAIT_MS, this.#watchUpstreams())
    const end = (): void => {
      this.#stop()
      listener.onEnd()
    }
    this.#watchTenant().then(end, end)
  }

  #stop(): void {
    this.#isStopped = true
    this.#leave?.()
    for (const upstream of this.#upstreams.splice(0)) upstream.stop()
  }

  /** A place lapses unless it is taken again, since the runtime can end a stream without a word. */
  #keepPlace(): void {
    this.#leave?.()
    this.#leave = this.#places.enter(0, MAX_STREAMS, Date.now())
    if (this.#leave) return
    const message = `This tenant is at its limit of ${MAX_STREAMS} streams that listen for changes.`
    throw new EgretError('rate_limit', 'tenant_busy', message, { retryAfterSeconds: 60 })
  }

  async #watchUpstreams(): Promise<void> {
    for (const upstream of this.#upstreams.splice(0)) upstream.stop()
    const lists = new UpstreamLists(this.#visit, this.#visit.session, this.#peer.inputs)
    const targets = targetsOf(this.#visit).filter(({ config }) => config.mcp)
    // An upstream for which the caller has no credential cannot be listed either.
    const watches = targets.slice(0, MAX_WATCHED_UPSTREAMS).map(async (target) => {
      const lister = await lists.lister(target)
      if (this.#isStopped) return
      const watch = new UpstreamWatch(lister, (offer) => this.#note(offer))
      this.#upstreams.push(watch)
      await watch.ready
    })
    await Promise.allSettled(watches)
  }

  /** The isolate's lease on the tenant is renewed every few seconds, so a look costs no request of its own. */
  async #watchTenant(): Promise<void> {
    const { env, waitUntil, caller, request } = this.#visit
    const endsAt = Math.min(Date.now() + MAX_STREAM_MS, caller.expiresAt ?? Number.POSITIVE_INFINITY)
    let tools = toolsState(this.#visit)
    let admittedAt = Date.now()
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS))
      if (!this.#listener.isListening() || request.signal.aborted || Date.now() >= endsAt) return
      this.#keepPlace()
      const before = this.#visit.tenant
      const tenant = await tenantById(env, before.id, { waitUntil })
      const isDue = Date.now() - admittedAt >= READMIT_EVERY_MS
      if (tenant.version === before.version && !isDue) continue
      await this.#visit.readmit(tenant)
      admittedAt = Date.now()
      this.#visit = { ...this.#visit, tenant }
      const earlier = tools
      tools = toolsState(this.#visit)
      if (tools !== earlier) this.#note('tools')
      if (tenant.documentHashes.config === before.documentHashes.config) continue
      for (const offer of OFFERS) this.#note(offer)
      this.#watchUpstreams()
    }
  }

  #note(offer: Offer): void {
    if (this.#gathered.has(offer)) return
    this.#gathered.add(offer)
    setTimeout(() => {
      this.#gathered.delete(offer)
      if (!this.#isStopped) this.#listener.onChange(offer)
    }, GATHER_MS)
  }
}

/** The standing stream of the 2025 revisions. A client opens it again when it ends. */
export async function standingStream(visit: McpVisit, peer: Peer): Promise<Response> {
  const reply = new Reply(0, visit.request, true)
  const watch = new ChangeWatch(visit, peer, {
    onChange: (offer) => reply.send({ method: changeNotice(offer) }),
    isListening: () => !reply.isAbandoned,
    onEnd: () => reply.close(),
  })
  const keepAlive = (): void => {
    reply.keepAlive()
    if (!reply.isAbandoned && !reply.hasEnded) setTimeout(keepAlive, KEEP_ALIVE_MS)
  }
  await watch.ready
  keepAlive()
  return reply.response
}
