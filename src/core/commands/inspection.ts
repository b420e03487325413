// What is learnt from the commands in a call's arguments. Everything but causes, kinds and operations is user text.
import type { Cause, DangerKind } from './causes.ts'

export type CommandOperation = 'read' | 'write' | 'send' | 'delete' | 'execute'

/** `action` is an argument such as `action: 'delete'` or `force: true`, and `file` is a file tool's path. */
export type Language = 'shell' | 'code' | 'sql' | 'http' | 'action' | 'file'

/** One dangerous part of a call. */
export interface Danger {
  kind: DangerKind
  /** `CAUSES[cause].words` says it for an approver. */
  cause: Cause
  /** The part alone, without quotes, wrappers such as `sudo`, or extra spaces: `git reset --hard HEAD~1`. */
  text: string
  /** What it acts on, as written: paths, branches, tables, resources, hosts. Empty where it names nothing. */
  targets: string[]
  /** Of deleted files: the targets, as seen from the working folder. */
  paths?: string[]
  /** Lower-case words with which a person asks for it: `discard`, `reset`, `revert`. */
  verbs: readonly string[]
}

/** A place on the network that a command connects to. A URL that is only written down is not one. */
export interface Reached {
  /** In lower case, without a port. Empty where it is only known once the command runs. */
  host: string
  /** The URL or address as written. */
  address: string
  /** The request carries a body, a file, or text that is put together as the command runs. */
  sendsData: boolean
}

export interface Inspection {
  /** What was found in the arguments. */
  languages: Language[]
  /**
   * The gravest thing done, in the order delete, send, execute, write, read. A program that the tables do not know
   * counts as `execute`. It is undefined where only a path or a flag was found, and the tool's name must tell.
   */
  operation: CommandOperation | undefined
  /** Empty for everyday work. What could not be read is listed here too, with the kind `unparsed`. */
  dangers: Danger[]
  /** The machine's own addresses, such as `localhost`, are left out. */
  reached: Reached[]
  /** The paths that it writes, as written. */
  written: string[]
  /** The scratch folders that it makes, as seen from the working folder. */
  made: string[]
  /** The argument texts that were read as shell, code or SQL. A URL in one counts only if it is in `reached`. */
  sources: string[]
}
