// The client's calls that a session makes, and their options.
import type { ActionView } from '../core/wire/action.ts'
import type { ToolView } from '../core/wire/tools.ts'
import type { Call, Principal } from './call.ts'
import type { Report } from './report.ts'
import type { WaitOptions } from './session-options.ts'
import type { RequestOptions } from './transport.ts'

export interface ActOptions extends WaitOptions, Pick<Call, 'id' | 'signals'> {
  /** One key runs the tool once. It is made from `id` unless given, and is random without either. */
  idempotencyKey?: string
  /** Only asks for approval, and throws `not_held` where none is needed. The same call without this runs it. */
  holdOnly?: boolean
  session?: string
  agent?: string
  principal?: Principal
}

export interface ToolFilter extends RequestOptions {
  /** Names, in which `*` is any run of characters. */
  include?: string | string[]
  session?: string
  agent?: string
}

export interface Answer {
  approved: boolean
  /** Whose answer a platform key relays. An approver's key answers for its holder. */
  approver?: string
  reason?: string
  /** What the person saw. The gateway keeps only a keyed digest. */
  shownText?: string
}

export interface ClientCalls {
  act(tool: string, args?: object, options?: ActOptions): Promise<ActionView>
  get(actionId: string, options?: RequestOptions): Promise<ActionView>
  cancel(actionId: string, options?: RequestOptions): Promise<ActionView>
  answer(actionId: string, answer: Answer & RequestOptions & { argsHash?: string }): Promise<ActionView>
  report(actionId: string, report: Report): Promise<ActionView>
  tools(filter?: ToolFilter): Promise<ToolView[]>
}
