import type { Counts } from './counts.ts'

export const CHECKS = [
  'format',
  'signatures',
  'tree',
  'chains',
  'details',
  'actions',
  'context',
  'verdicts',
  'publication',
  'saved_checkpoint',
  'receipts',
  'witnesses',
] as const
/**
 * The name of one of the verifier's checks.
 *
 * @example
 * ```ts
 * const failed = (Object.keys(report.checks) as Check[]).filter((check) => report.checks[check] === 'failed')
 * ```
 */
export type Check = (typeof CHECKS)[number]

type CheckStatus = 'passed' | 'failed' | 'undecided' | 'skipped'

/**
 * A reason not to believe the evidence. Codes are stable; messages may change.
 *
 * @example
 * ```ts
 * for (const { line, code, message } of report.faults) console.error(line, code, message)
 * ```
 */
export interface EvidenceFault {
  check: Check
  code: string
  /** Null where the fault is in a saved checkpoint or a receipt. */
  line: number | null
  field: string | null
  message: string
}

/**
 * The kinds of finding.
 *
 * @example
 * ```ts
 * const breach: FindingCode = 'executed_against_verdict'
 * report.findings.some(({ code }) => code === breach)
 * ```
 */
export type FindingCode =
  | 'missing_execution'
  | 'executed_against_verdict'
  | 'prev_hash_never_issued'
  | 'invalid_caller_signature'
  | 'outcome_unknown'
  | 'read_back_mismatch'

/**
 * Something that sound evidence shows, and that an auditor should look into.
 *
 * @example
 * ```ts
 * for (const { code, count } of report.findings) console.warn(code, count)
 * ```
 */
export interface Finding {
  code: FindingCode
  count: number
  actions: { action: string; line: number }[]
}

/**
 * What the files given can neither confirm nor refute.
 *
 * @example
 * ```ts
 * for (const { check, message } of report.undecided) console.warn(check, message)
 * ```
 */
export interface Undecided {
  check: Check
  code: string
  message: string
}

/**
 * What the witnesses that the auditor named vouch for.
 *
 * @example
 * ```ts
 * const { witnessed } = await verifyBundle(bundle, { keys, witnesses, quorum: 2 })
 * console.log(witnessed?.size, witnessed?.max_delay_seconds)
 * ```
 */
export interface Witnessed {
  quorum: number
  /** How many of the log's first records a quorum has cosigned. */
  size: number
  /** Records here that come after those. */
  newer_records: number
  /** The longest from a record's own time until a quorum had cosigned it. None was dated back by more. */
  max_delay_seconds: number | null
  /** The earliest first. */
  cosignatures: { witness: string; size: number; at: string }[]
}

/**
 * What the verifier made of the evidence.
 *
 * @example
 * ```ts
 * const report: Report = await verifyBundle(bundle, { keys })
 * if (!report.ok) console.error(report.faults)
 * ```
 */
export interface Report {
  /** True only for `sound`. */
  ok: boolean
  /** `unsupported`: written by a later release, so this one cannot tell. */
  result: 'sound' | 'unsound' | 'unsupported'
  tenant?: string
  scope?: 'full' | 'range' | 'session'
  checkpoint?: { size: number; root: string }
  /** `skipped`: there was nothing for it to check, or reading stopped early. `witnesses` is there only if given. */
  checks: Record<Exclude<Check, 'witnesses'>, CheckStatus> & { witnesses?: CheckStatus }
  fault_count: number
  /** The first 100. */
  faults: EvidenceFault[]
  undecided: Undecided[]
  findings: Finding[]
  counts?: Counts
  /** Only where witnesses were given. */
  witnessed?: Witnessed
}

const MAX_LISTED = 100
export const UNKNOWN_VERSION = 'unknown_version'

/** Gathers what the checks find. */
export class Audit {
  /** The line being checked. */
  line: number | null = null
  readonly #ran = new Set<Check>()
  readonly #failed = new Set<Check>()
  readonly #faults: EvidenceFault[] = []
  readonly #undecided = new Map<string, Undecided>()
  readonly #findings = new Map<FindingCode, Finding>()
  #faultCount = 0
  #isUnsound = false
  #isStopped = false

  ran(check: Check): void {
    this.#ran.add(check)
  }

  fault(check: Check, code: string, field: string | null, message: string, line: number | null = this.line): void {
    this.#failed.add(check)
    this.#isUnsound ||= code !== UNKNOWN_VERSION
    if (this.#faultCount++ < MAX_LISTED) this.#faults.push({ check, code, line, field, message })
  }

  /** A fault after which the rest of the file cannot be judged. */
  stop(code: string, field: string | null, message: string): void {
    this.fault('format', code, field, message)
    this.#isStopped = true
  }

  get isStopped(): boolean {
    return this.#isStopped
  }

  undecided(check: Check, code: string, message: string): void {
    this.#undecided.set(message, { check, code, message })
  }

  find(code: FindingCode, action: string, line: number = this.line ?? 0): void {
    const finding = this.#findings.get(code) ?? { code, count: 0, actions: [] }
    this.#findings.set(code, finding)
    finding.count = finding.actions.push({ action, line })
  }

  /** Forgets what has been reported, short of faults, before a log's next part. */
  clear(): void {
    for (const gathered of [this.#ran, this.#undecided, this.#findings]) gathered.clear()
  }

  report(about: Pick<Report, 'tenant' | 'scope' | 'checkpoint' | 'counts' | 'witnessed'>): Report {
    const undecided = [...this.#undecided.values()]
    const statusOf = (check: Check): CheckStatus => {
      if (this.#failed.has(check)) return 'failed'
      if (undecided.some((item) => item.check === check)) return 'undecided'
      return this.#ran.has(check) && !this.#isStopped ? 'passed' : 'skipped'
    }
    const checks = CHECKS.filter((check) => check !== 'witnesses' || statusOf(check) !== 'skipped')
    const ok = this.#faultCount === 0
    return {
      ok,
      result: ok ? 'sound' : this.#isUnsound ? 'unsound' : 'unsupported',
      ...about,
      checks: Object.fromEntries(checks.map((check) => [check, statusOf(check)])) as Report['checks'],
      fault_count: this.#faultCount,
      faults: this.#faults,
      undecided,
      findings: [...this.#findings.values()],
    }
  }
}
