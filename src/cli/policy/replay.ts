import { createReadStream } from 'node:fs'
import { BUNDLE_VERSION, type BundleLine } from '../../core/evidence/bundle.ts'
import { readBundle } from '../../core/evidence/bundle-reader.ts'
import type { DecisionEntry, RecordBody } from '../../core/evidence/record.ts'
import { type Catalogue, type CatalogueDocument, indexCatalogue } from '../../core/policy/catalogue.ts'
import { type CompiledPolicy, compilePolicy, type Policy } from '../../core/policy/compile.ts'
import type { Decision } from '../../core/policy/decide.ts'
import { ENGINES } from '../../core/policy/vocabulary.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { type Output, report } from '../terminal.ts'
import { loadRehearsal } from './load.ts'
import { rejudge } from './rejudge.ts'

type Proposed = ReturnType<typeof loadRehearsal>
type Ruling = Pick<Decision, 'verdict' | 'rule'>

interface Listed {
  action: string
  tool: string
  was: Ruling
}

export interface ReplayReport {
  decisions: number
  changed: (Listed & { now: Ruling })[]
  unjudged: (Listed & { cause: string })[]
}

interface SessionSoFar {
  /** Null where the bundle starts after the session did. */
  released: Set<string> | null
  toolOf: Map<string, string>
}

class Replay {
  readonly report: ReplayReport = { decisions: 0, changed: [], unjudged: [] }
  readonly #proposed: Proposed
  readonly #policies = new Map<string, CompiledPolicy>()
  readonly #catalogues = new Map<string, Catalogue>()
  readonly #sessions = new Map<string, SessionSoFar>()

  constructor(proposed: Proposed) {
    this.#proposed = proposed
  }

  take(line: BundleLine): void {
    if (line.type === 'policy') this.#policies.set(line.hash, compilePolicy(line.document as Policy))
    if (line.type === 'catalogue') this.#catalogues.set(line.hash, indexCatalogue(line.document as CatalogueDocument))
    if (line.type === 'record') this.#record(line.body)
  }

  #record(body: RecordBody): void {
    const session = this.#sessions.get(body.chain) ?? { released: null, toolOf: new Map() }
    this.#sessions.set(body.chain, session)
    if (body.type === 'decision') {
      // An empty context is a session that has released nothing, or whose context was reset.
      if (body.inputs.context.operations.length === 0) session.released = new Set()
      session.toolOf.set(body.action, body.inputs.tool)
      this.#decision(body, session)
    } else if (body.type === 'release') {
      const tool = session.toolOf.get(body.action)
      if (tool) session.released?.add(tool)
      else session.released = null
    } else if (body.type === 'outcome') session.toolOf.delete(body.action)
    else if (body.type === 'close') this.#sessions.delete(body.chain)
  }

  #decision(body: DecisionEntry, session: SessionSoFar): void {
    const listed = { action: body.action, tool: body.inputs.tool, was: { verdict: body.verdict, rule: body.rule } }
    const now = this.#rejudge(body, session)
    this.report.decisions++
    if ('cause' in now) this.report.unjudged.push({ ...listed, ...now })
    else if (now.verdict !== body.verdict)
      this.report.changed.push({ ...listed, now: { verdict: now.verdict, rule: now.rule } })
  }

  #rejudge(body: DecisionEntry, { released }: SessionSoFar): Decision | { cause: string } {
    const { rehearsal, file } = this.#proposed
    const policy = this.#policies.get(body.policy)
    const catalogue = file.catalogue ? rehearsal.catalogue : this.#catalogues.get(body.catalogue)
    // Each engine records other inputs, and a preset with no version keeps the tenant's.
    const engine = ENGINES.find((one) => one === body.engine)
    const proposed = engine && rehearsal.policyFor(engine)
    if (proposed?.document.v !== body.engine) return { cause: `it was decided by engine ${body.engine}` }
    if (!policy || !catalogue) return { cause: 'the bundle lacks its policy or catalogue' }
    const measuredAmounts =
      file.perimeter?.amounts !== undefined ||
      policy.document.rules.some(({ match }) => match.amount_over !== undefined)
    const earlierTools = released && [...released]
    return rejudge({ policy: proposed, catalogue }, { inputs: body.inputs, policy, earlierTools, measuredAmounts })
  }
}

function inWords({ decisions, changed, unjudged }: ReplayReport): string[] {
  const ruling = ({ verdict, rule }: Ruling): string => `${verdict} (${rule})`
  return [
    ...changed.map(({ action, tool, was, now }) => `changed   ${action}  ${tool}  ${ruling(was)} -> ${ruling(now)}`),
    ...unjudged.map(({ action, tool, was, cause }) => `unjudged  ${action}  ${tool}  ${ruling(was)}: ${cause}`),
    `Decisions: ${decisions}. Would change: ${changed.length}. Cannot be judged: ${unjudged.length}.`,
  ]
}

/** Reads a bundle's bytes as they are given: `egret verify` is what checks it. Throws where it is no whole bundle. */
export async function replayBundle(
  bundle: Parameters<typeof readBundle>[0],
  proposed: Proposed,
): Promise<ReplayReport> {
  const run = new Replay(proposed)
  let last: BundleLine | undefined
  for await (const { line, value } of readBundle(bundle)) {
    const next = value as BundleLine
    if (!last && (next?.type !== 'header' || next.v !== BUNDLE_VERSION)) {
      throw new Error(`It does not start with the header of a version ${BUNDLE_VERSION} bundle.`)
    }
    last = next
    try {
      run.take(next)
    } catch {
      throw new Error(`Line ${line} is not as a bundle's lines are.`)
    }
  }
  if (last?.type !== 'end') throw new Error('It ends before its last line.')
  return run.report
}

export interface ReplayOptions extends Output {
  template?: string
  failOnChange?: boolean
}

export async function replay(bundle: string, file: string, options: ReplayOptions): Promise<void> {
  const proposed = loadRehearsal(file, options.template)
  const found = await replayBundle(createReadStream(bundle), proposed).catch((error: Error) => {
    throw new CommandFailure(`${bundle}: ${error.message}`, EXIT_MISUSE)
  })
  report(options, found, inWords(found))
  if (options.failOnChange && found.changed.length + found.unjudged.length > 0) {
    throw new CommandFailure('Some verdicts would change, or cannot be shown to stay the same.')
  }
}
