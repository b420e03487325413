// A log's actions as the rows of a spreadsheet.
import { stringify } from 'csv-stringify/sync'
import type { RecordLine } from '../../core/evidence/bundle.ts'
import type { DecisionEntry, RecordBody, RecordDetail } from '../../core/evidence/record.ts'
import { type Course, type Ruling, rulingOf } from '../../core/evidence/ruling.ts'
import { amountOf, majorUnits } from '../../core/money.ts'
import { DIMENSION_NAMES } from '../../core/policy/vocabulary.ts'

const COLUMNS = [
  ...['created_at', 'id', 'session', 'agent', 'tool', 'door', 'mode', 'verdict', 'effect', 'rule', 'status'],
  ...['refused_by', 'outcome', 'read_back', 'approvals', 'released_at', 'ended_at', 'amount', 'currency'],
  ...DIMENSION_NAMES,
]
const DETAIL_COLUMNS = ['principal', 'approvers', 'reasons', 'resource', 'call_id', 'error_code']
const ROWS_PER_CHUNK = 1000
/** What a spreadsheet would turn into a number or a date, or read as a formula once it has trimmed it. */
const CONVERTED = /^(\d[\d\s.,:/eE+%-]*$|\s+[=+@-])/

type Cells = Record<string, unknown>

interface Row extends Course {
  chain: string
  ruling: Ruling
  cells: Cells
}

function decided(body: RecordBody<DecisionEntry>, detail?: RecordDetail): Row {
  const { at, action, chain, door, mode, verdict, effect, rule, inputs, classification } = body
  const amount = amountOf(inputs)
  const cells = {
    ...{ created_at: at, id: action, session: `ses_${chain}`, agent: inputs.agent, tool: inputs.tool, door, mode },
    ...Object.fromEntries(DIMENSION_NAMES.map((name) => [name, classification[name].value])),
    amount: typeof amount === 'object' ? majorUnits(amount.minor, amount.currency) : amount,
    currency: inputs.currency,
    resource: detail?.resource,
    call_id: detail?.call_id,
  }
  return { chain, ruling: { verdict, effect, rule }, cells }
}

function joined(earlier: unknown, text: unknown): unknown {
  return earlier && text ? `${earlier}; ${text}` : (earlier ?? text)
}

function advance(row: Row, { body, detail }: RecordLine): void {
  const { cells } = row
  if (body.type === 'hold') row.heldBy = body.by
  else if (body.type === 'answer') {
    if (body.decision === 'approve') cells.approvals = Number(cells.approvals ?? 0) + 1
    cells.approvers = joined(cells.approvers, detail?.approver)
    cells.reasons = joined(cells.reasons, detail?.reason)
  } else if (body.type === 'release') {
    row.isRemembered = body.remembered !== undefined
    cells.released_at = body.at
  } else if (body.type === 'outcome') {
    Object.assign(row, { status: body.status, refusal: body.refusal })
    Object.assign(cells, { outcome: body.outcome, ended_at: body.at, error_code: detail?.error_code })
  } else if (body.type === 'amendment') {
    if (body.read_back) cells.read_back = body.read_back.verdict
    if (body.outcome !== 'ESCALATED' && body.read_back?.verdict !== 'unverifiable') cells.outcome = body.outcome
  }
}

export class ActionRows {
  readonly #isWanted: (at: string) => boolean
  readonly #rows = new Map<string, Row>()
  readonly #principals = new Map<string, string | undefined>()
  #open = 0

  /** `isWanted` is given the time of each decision. */
  constructor(isWanted: (at: string) => boolean) {
    this.#isWanted = isWanted
  }

  get count(): number {
    return this.#rows.size
  }

  get hasOpen(): boolean {
    return this.#open > 0
  }

  add(line: RecordLine): void {
    const { body, detail } = line
    if (body.type === 'open') this.#principals.set(body.chain, Object(detail?.principal).ref)
    else if (body.type === 'decision' && this.#isWanted(body.at)) {
      this.#rows.set(body.action, decided(body, detail))
      this.#open++
    }
    const row = 'action' in body && this.#rows.get(body.action)
    if (!row) return
    advance(row, line)
    if (body.type === 'outcome') this.#open--
  }

  /** One action of each session whose `open` has not been seen. */
  ofUnopenedSessions(): string[] {
    const unopened = [...this.#rows].filter(([, { chain }]) => !this.#principals.has(chain))
    return [...new Map(unopened.map(([id, { chain }]) => [chain, id])).values()]
  }

  /** RFC 4180, in order of time. Excel needs the byte order mark to read UTF-8. */
  *csv(withDetails: boolean): Generator<string> {
    const columns = withDetails ? [...COLUMNS, ...DETAIL_COLUMNS] : COLUMNS
    const options = {
      columns,
      record_delimiter: 'windows',
      quoted_match: /[\r\n;\t]/,
      escape_formulas: true,
      cast: { string: (text: string): string => (CONVERTED.test(text) ? `'${text}` : text) },
    }
    yield stringify([], { ...options, header: true, bom: true })
    const timeOf = ({ cells }: Row): number => Date.parse(cells.created_at as string)
    const rows = [...this.#rows.values()].sort((a, b) => timeOf(a) - timeOf(b))
    for (let from = 0; from < rows.length; from += ROWS_PER_CHUNK) {
      yield stringify(
        rows.slice(from, from + ROWS_PER_CHUNK).map((row) => this.#cellsOf(row)),
        options,
      )
    }
  }

  #cellsOf(row: Row): Cells {
    const { status = 'open', refusal, chain, ruling, cells } = row
    return {
      ...cells,
      ...rulingOf(ruling, row),
      status,
      refused_by: refusal?.by,
      principal: this.#principals.get(chain),
    }
  }
}
