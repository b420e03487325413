import { base64 } from '@scure/base'
import { describe, expect, test } from 'vitest'
import { publicJwk } from '../../src/core/crypto/ed25519.ts'
import * as core from '../../src/core/index.ts'
import { formatDimensions } from '../../src/core/reduce/claims.ts'
import { dimensionsIn } from '../../src/core/reduce/dimensions.ts'
import { grantSchema, taskSchema } from '../../src/core/reduce/task-grant.ts'
import { hasOutside, outsideCases, untag } from '../support/outside.ts'
import { session } from '../support/rehearsal.ts'

const tokeniser = ({ secret, scope }: any) => core.createTokeniser(secret, scope)
const resolve = ({ call, contracts }: any) => core.contractResolver(contracts)({ ...call, tool: call.name })
const wireForm = (value: unknown) => JSON.parse(JSON.stringify(value))

/** Heron's functions, in terms of ours. */
const FUNCTIONS: Record<string, (input: any) => unknown> = {
  canonicalize: ({ value }) => core.canonicalize(value),
  hashCanonical({ json, value = json === undefined ? undefined : JSON.parse(json) }) {
    return { canonical: core.canonicalize(value), hash: core.hashCanonical(value) }
  },
  sha256Tagged: ({ text }) => core.hashText(text),
  genesisHash: ({ record }) => core.chainLink(record, null),
  chainRecordHash: ({ record, prev_hash }) => core.chainLink(record, prev_hash),
  chain({ genesis, records }) {
    const hashes = [core.chainLink(genesis, null)]
    for (const record of records) hashes.push(core.chainLink(record, hashes.at(-1)!))
    return { genesis_hash: hashes[0], record_hashes: hashes.slice(1) }
  },
  async keyPairFromSeed({ seed, kid }) {
    const { publicKey } = await core.createSigner(kid, base64.decode(seed))
    return { public_key: publicKey, jwk: publicJwk(kid, publicKey) }
  },
  signCanonical: async ({ seed, payload }) =>
    core.signCanonical(await core.createSigner('k', base64.decode(seed)), payload),
  verifyCanonical: ({ public_key, payload, signature }) => core.verifyCanonical(public_key, payload, signature),
  instructionsHash: core.instructionsHash,
  shownTextHash: ({ key, text }) => core.shownTextHash(key, text),
  hashResult: ({ result }) => core.hashCanonical(result),
  pseudonymWith: (input) => tokeniser(input)(input.type, input.value),
  collectAnchors: (input) => core.collectAnchors(tokeniser(input), input.text),
  replaceAnchors: (input) => core.replaceAnchors(tokeniser(input), input.text),
  reduce: (input) => core.redact(tokeniser(input), input.args, input.contract),
  resolveContract: resolve,
  'resolveContract+reduce': (input) => core.redact(tokeniser(input), input.args, resolve(input)),
  classifyAtEdge({ args, options: { internalDomains: domains, amountInMinorUnits: minor, fields } }) {
    const amounts = minor === undefined ? undefined : minor ? 'minor' : 'major'
    return core.classifyAtEdge(args, { domains, amounts, fields }).signals
  },
  buildToolCatalog({ entries }) {
    const { document, hash } = core.indexCatalogue(core.buildCatalogue(entries))
    return { catalog: document, hash }
  },
  resolveCatalogEntry: ({ catalog, tool }) => core.indexCatalogue(catalog ?? core.buildCatalogue([])).lookup(tool),
  catalogConflicts: ({ catalog }) => core.catalogueConflicts(catalog.tools),
  taskPayload: ({ task }) =>
    taskSchema.optional().parse(task && { ref: task.ref, parent_session_external_id: task.parentSessionExternalId }),
  grantPayload({ grant }) {
    const scope = grant?.scope && {
      allowed_tools: grant.scope.allowedTools,
      bounds: grant.scope.bounds,
      expires_at: grant.scope.expiresAt,
    }
    return grantSchema.optional().parse(grant && wireForm({ ...grant, scope }))
  },
  detectCredentialWrite: core.detectCredentialWrite,
  parseIntentAnswer: ({ raw, refs }) => core.parseIntentAnswer(raw, refs),
  intentSignals: (input) => core.intentSignals(input, { ...input, promptHash: input.prompt_hash }),
  stripMeasured: ({ claim, measured }) => core.stripMeasured(claim, measured),
  formatInferredDimensions: ({ dimensions }) => formatDimensions(dimensions),
  parseInferredDimensions: ({ text }) => dimensionsIn(text),
}

async function outputOf(name: string, input: unknown) {
  const apply = FUNCTIONS[name]
  if (!apply) throw new Error(`Nothing stands for ${name}.`)
  try {
    return (await apply(untag(input))) ?? null
  } catch {
    return { $throws: true }
  }
}

const FAMILIES = `catalogue chain commitments credential-write ed25519 edge-classify intent-parse jcs-hash
  pseudonyms-anchors reduce resolve-contract task-grant`.split(/\s+/)

describe.skipIf(!hasOutside)("Heron's vectors", () => {
  test.each(FAMILIES)('%s', async (family) => {
    const cases = outsideCases(`vectors/heron/${family}.json`)
    expect(cases.length).toBeGreaterThan(0)
    for (const { name, input, expected } of cases) expect.soft(await outputOf(input.fn, input), name).toEqual(expected)
  })
})

describe.skipIf(!hasOutside)("Heron's known gaps", () => {
  const gaps = outsideCases('vectors/heron/known-gaps.json')
  const inputOf = (name: string) => untag(gaps.find((gap) => gap.name === name).input)
  const CHECKS: Record<string, (output: any, right: any) => void> = {
    equals: (output, right) => expect(output).toEqual(right),
    one_of: (output, right) => expect(right).toContainEqual(output),
    includes: (output, right) => expect(output).toMatchObject(right),
    never: (output, right) => expect(output).not.toMatchObject(right),
    has_text: (output, right) =>
      expect(right.filter((text: string) => !JSON.stringify(output).includes(text))).toEqual([]),
    no_text: (output, right) =>
      expect(right.filter((text: string) => JSON.stringify(output).includes(text))).toEqual([]),
  }
  const checkable = gaps.filter(
    (gap) => gap.function in FUNCTIONS && Object.keys(gap.right).some((key) => key in CHECKS),
  )

  test.each(checkable)('$name', async ({ function: name, input, right }) => {
    const output = await outputOf(name, input)
    for (const [key, check] of Object.entries(CHECKS)) if (key in right) check(output, right[key])
  })

  test('a constant does not lower a measurement', () => {
    const { args, edge, contract } = inputOf('constant contract signals lower a measurement')
    const { inputs } = session({ perimeter: { domains: edge.internalDomains }, contracts: { t: contract } }).call(
      't',
      args,
    )
    expect(inputs.signals).toEqual({ recipient_count: 201, recipient_external: true })
  })

  test('an address as a resource becomes a token', () => {
    const { contract } = inputOf('address as approver and resource crosses')
    expect(session({ contracts: { t: contract } }).call('t').call.resource).toMatch(/^<email:[0-9a-f]{16}>$/)
  })
})
