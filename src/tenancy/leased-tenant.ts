// Builds a tenant from its lease and documents. What a change did not touch is carried over, not built again.

import { parseTenantFile } from '../core/config/tenant-file.ts'
import type { Digest } from '../core/crypto/hash.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import { indexCatalogue } from '../core/policy/catalogue.ts'
import { compilePolicy } from '../core/policy/compile.ts'
import { compileReducer } from '../core/reduce/reducer.ts'
import type { Tenant } from '../gate/tenant.ts'
import { type ApiKeys, NO_KEYS, type StoredKey } from './api-keys.ts'
import { CANDIDATE, type StoredCandidate } from './candidate.ts'
import type { Keyring } from './keyring.ts'
import { mergedName, type Snapshot } from './lease.ts'
import { NO_SECRETS, openSecrets } from './secrets.ts'
import { STANDING_APPROVALS, type StandingApprovals } from './standing-approvals.ts'
import { type OpenTenantKeys, openTenantKeys } from './tenant-keys.ts'

interface KeyIndex {
  byHash: ReadonlyMap<Digest, StoredKey>
  byId: ReadonlyMap<string, StoredKey>
}

/** One version of a tenant. Each member keeps its identity until its document changes, so it can key a `WeakMap`. */
export interface LeasedTenant extends Tenant {
  slug: string
  version: number
  keySet: KeySet
  /** Revoked and expired ones too. */
  keys: KeyIndex
  /** Hints: the targets whose Breaker must be asked before a call. */
  openBreakers: ReadonlySet<string>
  documentHashes: Readonly<Record<string, Digest>>
  secret(name: string): string | undefined
  /** A document that was stored with the Tenant object's `putDocuments`. */
  document<Value>(name: string): Value | undefined
}

/** Something built from documents. `from` is their hashes, and `weight` the length of its own. */
interface Part {
  from: string
  weight: number
  value(): unknown
}

export interface Assembly {
  tenant: LeasedTenant
  parts: ReadonlyMap<string, Part>
  weight: number
}

interface Built extends Pick<LeasedTenant, 'config' | 'policy' | 'catalogue' | 'reducer' | 'keys'> {
  'config/merged': Tenant['config'] | undefined
  candidateJudge: Tenant['candidate']
  credentials: Promise<OpenTenantKeys>
  secrets: Map<string, string>
}

type Builders = { [Name in Exclude<keyof Built, 'reducer' | 'candidateJudge'>]: (text?: string) => Built[Name] }

/** Stands for what even an empty tenant holds in memory. */
const BASE_WEIGHT = 2000

/** Parts are built on first use, so a request pays only for those that it reads. */
function lazily<Input, Value>(input: Input, build: (input: Input) => Value): () => Value {
  let state: { input: Input } | { value: Value } = { input }
  return () => {
    if ('input' in state) state = { value: build(state.input) }
    return state.value
  }
}

function indexKeys({ keys }: ApiKeys): KeyIndex {
  return { byHash: new Map(keys.map((key) => [key.hash, key])), byId: new Map(keys.map((key) => [key.id, key])) }
}

// The builders stand outside `assemble`, so that a part which is carried over holds on to no old snapshot.
function builders(id: string, keyring: Keyring): Builders {
  return {
    config: (text = '') => parseTenantFile(JSON.parse(text)),
    'config/merged': (text) => (text ? parseTenantFile(JSON.parse(text)) : undefined),
    policy: (text = '') => compilePolicy(JSON.parse(text)),
    catalogue: (text = '') => indexCatalogue(JSON.parse(text)),
    credentials: (text = '') => openTenantKeys(id, keyring, JSON.parse(text)),
    keys: (text) => indexKeys(text ? JSON.parse(text) : NO_KEYS),
    secrets: (text) => openSecrets(id, keyring, text ? JSON.parse(text) : NO_SECRETS),
  }
}

function parseDocument(text = 'null'): unknown {
  return JSON.parse(text)
}

function reader(parts: ReadonlyMap<string, Part>): <Name extends keyof Built>(name: Name) => Built[Name] {
  return <Name extends keyof Built>(name: Name) => parts.get(name)?.value() as Built[Name]
}

function buildReducer([sources, pseudonymSecret]: [ReadonlyMap<string, Part>, string]): Tenant['reducer'] {
  const read = reader(sources)
  return compileReducer(
    read('config/merged') ?? read('config'),
    read('policy').document,
    pseudonymSecret,
    read('catalogue'),
  )
}

function buildCandidate([sources, pseudonymSecret]: [ReadonlyMap<string, Part>, string]): Tenant['candidate'] {
  const document = <Value>(name: string): Value => sources.get(name)?.value() as Value
  const policy = compilePolicy(document(CANDIDATE.policy))
  const catalogue = indexCatalogue(document(CANDIDATE.catalogue))
  const config = parseTenantFile(document(CANDIDATE.merged) ?? document(CANDIDATE.config))
  const reducer = compileReducer(config, policy.document, pseudonymSecret, catalogue)
  return { id: document<StoredCandidate>(CANDIDATE.head).id, policy, catalogue, reducer }
}

async function collectParts(
  id: string,
  keyring: Keyring,
  { lease, texts }: Snapshot,
  old?: Assembly,
): Promise<Map<string, Part>> {
  const known = new Map<string, (text?: string) => unknown>(Object.entries(builders(id, keyring)))
  const parts = new Map<string, Part>()
  const carryOr = (name: string, fresh: Part): void => {
    const before = old?.parts.get(name)
    parts.set(name, before?.from === fresh.from ? before : fresh)
  }
  for (const name of new Set([...known.keys(), ...Object.keys(lease.documents)])) {
    const value = lazily(texts[name], known.get(name) ?? parseDocument)
    carryOr(name, { from: lease.documents[name] ?? '', weight: texts[name]?.length ?? 0, value })
  }
  const { pseudonymSecret } = await reader(parts)('credentials')
  const derive = (name: keyof Built, names: string[], build: (input: [Map<string, Part>, string]) => unknown): void => {
    const sources = new Map([...parts].filter(([source]) => names.includes(source)))
    const from = Array.from(sources.values(), (part) => part.from).join()
    carryOr(name, { from, weight: 0, value: lazily([sources, pseudonymSecret], build) })
  }
  derive('reducer', ['config', mergedName('config'), 'policy', 'catalogue'], buildReducer)
  if (parts.has(CANDIDATE.head)) derive('candidateJudge', Object.values(CANDIDATE), buildCandidate)
  return parts
}

export async function assemble(id: string, keyring: Keyring, snapshot: Snapshot, old?: Assembly): Promise<Assembly> {
  const { slug, version, stops, windows, documents, openBreakers } = snapshot.lease
  const parts = await collectParts(id, keyring, snapshot, old)
  const read = reader(parts)
  const tenant: LeasedTenant = {
    ...(await read('credentials')),
    id,
    slug,
    version,
    stops,
    windows,
    openBreakers: new Set(openBreakers),
    documentHashes: documents,
    get config() {
      return read('config/merged') ?? read('config')
    },
    get policy() {
      return read('policy')
    },
    get catalogue() {
      return read('catalogue')
    },
    get reducer() {
      return read('reducer')
    },
    get candidate() {
      return read('candidateJudge')
    },
    get keys() {
      return read('keys')
    },
    get standingApprovals() {
      return tenant.document<StandingApprovals>(STANDING_APPROVALS)?.approvals
    },
    secret: (name) => read('secrets').get(name),
    document: <Value>(name: string) => parts.get(name)?.value() as Value | undefined,
  }
  return { tenant, parts, weight: [...parts.values()].reduce((sum, part) => sum + part.weight, BASE_WEIGHT) }
}
