// The shape of what the tables know about a program.
import type { Cause } from '../causes.ts'
import type { CommandOperation } from '../inspection.ts'

export interface Conditions {
  /** One of these options must be given. */
  with?: string
  /** None of these options may be. */
  unless?: string
  /** It must match the arguments, joined by spaces. */
  matching?: RegExp
}

/**
 * The first entry is a pattern for the program's leading operands, joined by spaces: `stash (drop|clear)`. In it, `…`
 * stands for a few operands of any kind. An empty one always matches. The operands after it are the targets.
 */
export type Rule = [subcommand: string, cause: Cause, conditions?: Conditions]

export interface Program {
  names: string
  /** The options that take a value. */
  valued?: string
  /** The options, besides `--dry-run` and `--help`, with which it changes nothing. */
  dryRun?: string
  /** The first that matches counts. */
  rules?: Rule[]
  /** A pattern for the subcommands that only read. */
  reads?: string
  /** A pattern for the subcommands that connect to a URL among their arguments. */
  connects?: string
  /** The options whose value is SQL. */
  sql?: string
  /** What it does otherwise. The default is `execute`. */
  does?: CommandOperation
}
