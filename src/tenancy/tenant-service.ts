// The single writer of one tenant. Its public methods are what `tenantObject(env, id)` can call.

import type { TenantFile } from '../core/config/tenant-file.ts'
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import { templateRef } from '../core/policy/expand.ts'
import type { Engine } from '../core/policy/vocabulary.ts'
import type { Page } from '../core/wire/common.ts'
import type { CandidateHead, Revision } from '../core/wire/config.ts'
import type { StopView, WindowRequest, WindowView } from '../core/wire/controls.ts'
import type { KeyRequest, KeyView, NewKey, SecretView } from '../core/wire/keys.ts'
import type { StandingApprovalView, StandingRequest } from '../core/wire/remembered.ts'
import type { Head } from '../gate/journal/chain.ts'
import type { StoredRecord } from '../gate/journal/journal.ts'
import type { Confirmation } from '../gate/journal/message.ts'
import type { ApprovedTargets } from '../gate/remembered/approved.ts'
import type { Stop } from '../gate/tenant.ts'
import type { Env } from '../platform/env.ts'
import { type Author, SYSTEM } from './caller.ts'
import { CANDIDATE, candidateHead, candidateNamed, ending, proposal } from './candidate.ts'
import { listRevisions, readRevision, revisionInForce } from './config-history.ts'
import { bindingOf, type ConfigWrite, engineInForce, replaceConfig, writeFirstConfig } from './config-write.ts'
import { endWindow, isLive, leasedStop, leasedWindow, liftStop, openWindow, placeStop } from './controls.ts'
import { Deletion, type TenantObjects } from './deletion.ts'
import { KeyAdmin } from './key-admin.ts'
import type { Lease, Snapshot } from './lease.ts'
import { eraseName } from './name-erasure.ts'
import { CATALOGUE_SOURCE, checkPreconditions, etagOf, withCandidatePublication, withPublication } from './publish.ts'
import type { Extension } from './required-template.ts'
import { type Ending, type NewSignIn, type SignIn, type SignInRef, SignIns } from './sign-ins.ts'
import { listStanding, makeStanding, revokeStanding } from './standing-approvals.ts'
import { type AdminEvent, type TenantState, TenantStore } from './tenant-store.ts'

export interface DocumentsWrite {
  /** JSON values by name; null removes one. A name under `catalogue/` adds its `tools` to the catalogue. */
  documents: Record<string, object | null>
  /** Refuses with `document_changed` unless these have these hashes; null means absent. */
  expect?: Record<string, Digest | null>
  events?: AdminEvent[]
}

export class TenantService {
  readonly #store: TenantStore
  readonly #keys: KeyAdmin
  readonly #signIns: SignIns
  readonly #deletion: Deletion
  #lastTurn: Promise<unknown> = Promise.resolve()

  constructor(id: string, storage: DurableObjectStorage, env: Env, objects: TenantObjects) {
    this.#store = new TenantStore(id, storage, env)
    this.#keys = new KeyAdmin(this.#store)
    this.#signIns = new SignIns(this.#store, storage.kv)
    this.#deletion = new Deletion(this.#store, storage, env, objects)
  }

  lease(): Lease {
    const { slug, version, documents, stops, windows, openBreakers } = this.#store.state
    this.#store.mirror.checkIfDue()
    const live = windows.filter((window) => isLive(window, Date.now())).map(leasedWindow)
    return { v: 1, slug, version, documents, stops: stops.map(leasedStop), windows: live, openBreakers }
  }

  /** The lease, with the text of each document that differs from what the isolate `has` and KV did not give it. */
  snapshot(has: Lease['documents']): Snapshot {
    const lease = this.lease()
    this.#store.mirror.planCheck()
    const changed = Object.keys(lease.documents).filter((name) => lease.documents[name] !== has[name])
    return { lease, texts: Object.fromEntries(changed.map((name) => [name, this.#store.text(name) ?? ''])) }
  }

  /** The RFC 8785 text of a policy or catalogue that this tenant has ever had. */
  document(hash: Digest): string | null {
    return this.#store.keptText(hash)
  }

  config(): { text: string; etag: string } {
    return { text: this.#store.text('config') ?? '', etag: this.#etag() }
  }

  engine(): Engine {
    return engineInForce(this.#store)
  }

  writeConfig(
    author: Author,
    write: ConfigWrite,
  ): Promise<{ lease: Lease; etag: string; created: boolean; revision: number }> {
    return this.#inTurn(async () => {
      const store = this.#store
      const created = !store.exists
      checkPreconditions(write, created ? undefined : this.#etag())
      if (created) await writeFirstConfig(store, author, write, this.#deletion.hasBegun ? undefined : write.createAs)
      else await replaceConfig(store, author, write)
      return { lease: this.lease(), etag: this.#etag(), created, revision: revisionInForce(store).revision }
    })
  }

  /** Throws what `writeConfig` would of the operator's locks. */
  checkExtension(author: Author, extension: Extension): void {
    bindingOf(this.#store, author, extension)
  }

  /** `rollout` is the move that brought the tenant to its template, if one did. */
  overview(): { template: string | null } & Pick<TenantState, 'rollout' | 'openBreakers'> {
    const { rollout, openBreakers } = this.#store.state
    const extended = this.#store.read<TenantFile>('config').policy?.extends ?? ''
    const template = templateRef(extended) && extended
    return { template, rollout: rollout?.to === template ? rollout : undefined, openBreakers }
  }

  revisions(limit: number, from?: number): Page<Revision> {
    return listRevisions(this.#store, limit, from)
  }

  revision(revision: number): Revision & { text: string } {
    return readRevision(this.#store, revision)
  }

  candidate(id?: string): CandidateHead & { text: string } {
    return { ...candidateNamed(this.#store, id), text: this.#store.text(CANDIDATE.config) ?? '' }
  }

  proposeCandidate(author: Author, write: ConfigWrite): Promise<CandidateHead> {
    return this.#inTurn(() => {
      const store = this.#store
      // Refuses now what could not be promoted later.
      this.checkExtension(author, write)
      const change = withCandidatePublication(store, { documents: proposal(store, author, write) })
      if (change.events) store.commit(author, change)
      return candidateHead(store)
    })
  }

  dropCandidate(author: Author, wanted?: string): Promise<string> {
    return this.#inTurn(() => {
      const { id } = candidateNamed(this.#store, wanted)
      this.#store.commit(author, ending(id, 'dropped'))
      return id
    })
  }

  /** Adds documents of any other name to the lease. Isolates read them with `tenant.document(name)`. */
  putDocuments(author: Author, { documents, expect = {}, events }: DocumentsWrite): Promise<Lease> {
    return this.#inTurn(async () => {
      const current = this.#store.state.documents
      if (Object.entries(expect).some(([name, hash]) => (current[name] ?? null) !== hash)) {
        throw new EgretError('conflict', 'document_changed', 'Another change came first. Read again and retry.')
      }
      const texts = Object.entries(documents).map(([name, value]) => [name, value && JSON.stringify(value)])
      const change = { documents: Object.fromEntries(texts), events }
      const addsTools = Object.keys(documents).some((name) => name.startsWith(CATALOGUE_SOURCE))
      this.#store.commit(author, addsTools ? await withPublication(this.#store, change) : change)
      return this.lease()
    })
  }

  /** Logs what happened elsewhere, such as an erasure. */
  logEvent(author: Author, event: AdminEvent): void {
    this.#store.commit(author, { events: [event] })
  }

  eraseName(author: Author, name: string): Promise<number> {
    return this.#inTurn(() => eraseName(this.#store, author, name))
  }

  /** Tells isolates, through the lease, whether to ask a target's Breaker. */
  hintBreaker(target: string, open: boolean): void {
    const { openBreakers } = this.#store.state
    if (openBreakers.includes(target) === open) return
    const others = openBreakers.filter((other) => other !== target)
    const event = { event: open ? 'breaker.opened' : 'breaker.closed', data: { target } }
    const state = { openBreakers: open ? [...others, target] : others }
    this.#store.commit(SYSTEM, { state, events: [event] })
  }

  keys(): KeyView[] {
    return this.#keys.keys()
  }

  createKey(author: Author, request: KeyRequest): NewKey {
    return this.#keys.createKey(author, request)
  }

  revokeKey(author: Author, id: string): KeyView {
    return this.#keys.revokeKey(author, id)
  }

  secrets(): SecretView[] {
    return this.#keys.secrets()
  }

  putSecret(author: Author, name: string, value: string): SecretView {
    return this.#keys.putSecret(author, name, value)
  }

  deleteSecret(author: Author, name: string): SecretView {
    return this.#keys.deleteSecret(author, name)
  }

  rotateSigningKey(author: Author): Promise<KeySet> {
    return this.#inTurn(() => this.#keys.rotateSigningKey(author))
  }

  revokeSigningKey(author: Author, kid: string): Promise<KeySet> {
    return this.#inTurn(() => this.#keys.revokeSigningKey(author, kid))
  }

  rewrap(author: Author): Promise<boolean> {
    return this.#inTurn(() => this.#keys.rewrap(author))
  }

  signIns(principal: string): SignIn[] {
    return this.#signIns.of(principal)
  }

  openSignIn(signIn: NewSignIn): SignIn | null {
    return this.#signIns.open(signIn)
  }

  refreshSignIn(ref: SignInRef, generation: number): SignIn | null {
    return this.#signIns.refresh(ref, generation)
  }

  endSignIns(author: Author, ending: Ending): number {
    return this.#signIns.end(author, ending)
  }

  stops(): StopView[] {
    return this.#store.state.stops
  }

  placeStop(author: Author, stop: Stop, reason?: string): StopView {
    return placeStop(this.#store, author, stop, reason)
  }

  liftStop(author: Author, stop: Stop): boolean {
    return liftStop(this.#store, author, stop)
  }

  windows(): WindowView[] {
    return this.#store.state.windows.toReversed()
  }

  openWindow(author: Author, kind: WindowView['kind'], request: WindowRequest): WindowView {
    return openWindow(this.#store, author, kind, request)
  }

  endWindow(author: Author, kind: WindowView['kind'], id: string): WindowView {
    return endWindow(this.#store, author, kind, id)
  }

  standingApprovals(): StandingApprovalView[] {
    return listStanding(this.#store)
  }

  makeStanding(author: Author, request: StandingRequest, approved: ApprovedTargets): StandingApprovalView {
    return makeStanding(this.#store, author, request, approved)
  }

  revokeStanding(author: Author, id: string): StandingApprovalView {
    return revokeStanding(this.#store, author, id)
  }

  head(): Head {
    return this.#store.journal.head
  }

  records(from: number, to?: number): StoredRecord[] {
    return this.#store.journal.records(from, to)
  }

  confirm(confirmation: Confirmation): void {
    if (this.#store.exists) this.#store.journal.confirm(confirmation)
  }

  /** Destroys the tenant's keys and frees its slug. The alarm then wipes what other objects hold. */
  delete(slug: string): Promise<void> {
    return this.#inTurn(() => {
      this.#signIns.destroy()
      return this.#deletion.begin(slug)
    })
  }

  alarm(): Promise<void> {
    return this.#deletion.hasBegun ? this.#deletion.proceed() : this.#store.journal.onAlarm(() => undefined)
  }

  #etag(): string {
    return etagOf(this.#store.state.documents.config ?? '')
  }

  /** Signing is awaited between a read and its commit, so changes to what those read take turns. */
  #inTurn<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    const turn = this.#lastTurn.then(work)
    this.#lastTurn = turn.catch(() => undefined)
    return turn
  }
}
