import type { AdminEntry, DecisionEntry, RememberedUse } from '../evidence/record.ts'
import { GRACE_MS } from './keys.ts'
import type { Audit } from './report.ts'

interface Period {
  from: number
  to: number
}

/** Something that decisions rely on, as the tenant's chain published it and as they used it. */
interface Setting {
  field: string
  /** In order of time. */
  periods: Period[]
  /** The time and then the line of each use. Chains reach the log in any order, so they are judged at the end. */
  uses: number[]
}

const DOCUMENTS = ['policy', 'catalogue'] as const
const WINDOW = 'inputs.window'
const CANDIDATE = 'candidate'
const STANDING = 'remembered'

/** Checks that each decision used the policy, catalogue, window and standing approvals that were in force at its time. */
export class Publication {
  readonly #settings = new Map<string, Setting>()
  /** The period that has not been ended, by kind of document or by id. */
  readonly #current = new Map<unknown, Period>()

  publish({ event, data }: AdminEntry, at: number): void {
    for (const field of event === 'config.written' ? DOCUMENTS : []) {
      this.#end(field, at)
      this.#begin(field, this.#setting(field, `${data[field]}`), { from: at, to: Number.POSITIVE_INFINITY })
    }
    if (event.startsWith('candidate.')) this.#end(CANDIDATE, at)
    if (event === 'candidate.written') {
      const proposed = this.#setting(CANDIDATE, `${data.policy} ${data.catalogue}`)
      this.#begin(CANDIDATE, proposed, { from: at, to: Number.POSITIVE_INFINITY })
    }
    if (event === 'window.ended' || event === 'approval.revoked') this.#end(data.id, at)
    if (event === 'approval.remembered') {
      const period = { from: at, to: Date.parse(`${data.expires_at}`) }
      for (const rule of `${data.rules}`.split(' ')) {
        this.#begin(data.id, this.#setting(STANDING, `${data.id} ${rule} ${data.agent}`), period)
      }
    }
    if (event !== 'window.opened') return
    const period = { from: Math.max(at, Date.parse(`${data.starts_at}`)), to: Date.parse(`${data.ends_at}`) }
    this.#begin(data.id, this.#setting(WINDOW, `${data.kind} ${data.id} ${data.agent ?? ''}`), period)
  }

  use(decision: DecisionEntry, at: number, line: number): void {
    for (const field of DOCUMENTS) this.#setting(field, decision[field]).uses.push(at, line)
    const { candidate } = decision
    if (candidate) this.#setting(CANDIDATE, `${candidate.policy} ${candidate.catalogue}`).uses.push(at, line)
    const { window, agent } = decision.inputs
    if (window) this.#setting(WINDOW, `${window.kind} ${window.id} ${agent}`).uses.push(at, line)
  }

  useStanding({ approval, rule }: RememberedUse, agent: string, at: number, line: number): void {
    this.#setting(STANDING, `${approval} ${rule} ${agent}`).uses.push(at, line)
  }

  finish(audit: Audit): void {
    for (const [name, { field, periods, uses }] of this.#settings) {
      // A window that names no agent covers them all.
      const general = field === WINDOW ? this.#settings.get(name.replace(/\S*$/, ''))?.periods : undefined
      for (let at = 0; at < uses.length; at += 2) {
        audit.ran('publication')
        if (covers(general ?? periods, uses[at] as number)) continue
        const message = `The tenant's chain does not show this ${field === STANDING ? 'approval' : field.replace('inputs.', '')} in force at that time.`
        audit.fault('publication', 'not_in_force', `body.${field}`, message, uses[at + 1] as number)
      }
      uses.length = 0
    }
  }

  #setting(field: string, name: string): Setting {
    const key = field === WINDOW || field === CANDIDATE ? `${field} ${name}` : name
    const setting = this.#settings.get(key) ?? { field, periods: [], uses: [] }
    this.#settings.set(key, setting)
    return setting
  }

  #begin(key: unknown, setting: Setting, period: Period): void {
    setting.periods.push(period)
    this.#current.set(key, period)
  }

  #end(key: unknown, at: number): void {
    const period = this.#current.get(key)
    if (period) period.to = Math.min(period.to, at)
  }
}

/** Periods do not overlap, so only the last that had begun can cover a time. */
function covers(periods: readonly Period[], at: number): boolean {
  let low = 0
  for (let high = periods.length; low < high; ) {
    const middle = (low + high) >>> 1
    if ((periods[middle] as Period).from - GRACE_MS <= at) low = middle + 1
    else high = middle
  }
  const period = periods[low - 1]
  return period !== undefined && period.from <= period.to + GRACE_MS && at <= period.to + GRACE_MS
}
