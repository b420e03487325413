// Judges a program by the tables.

import { CAUSES } from '../causes.ts'
import { readSql } from '../sql.ts'
import { SQL_TEXT } from '../tables/arguments.ts'
import { CLOUDS } from '../tables/clouds.ts'
import { ANY_PROGRAM, DESTROYING_NAME, DEVELOPMENT, TAKES_NAMES } from '../tables/development.ts'
import { VERSION_CONTROL } from '../tables/git.ts'
import { INFRASTRUCTURE } from '../tables/infrastructure.ts'
import type { Conditions, Program } from '../tables/program.ts'
import { SYSTEM_PROGRAMS } from '../tables/system.ts'
import { readFiles } from './file-effects.ts'
import { type Invocation, mixed, named, type Stream } from './invocation.ts'
import { Options } from './options.ts'

const PROGRAMS = new Map(
  [...VERSION_CONTROL, ...INFRASTRUCTURE, ...CLOUDS, ...SYSTEM_PROGRAMS, ...DEVELOPMENT].flatMap((program) =>
    named(program.names, program),
  ),
)

/** Subcommands are looked for in this many operands, and patterns see this much of each word. */
const MAX_OPERANDS = 12
const MAX_WORD = 256
const NAMING_OPTION = /^(-g|-target|--(app|bucket|resource-group|member|filename|(\w+-)*(name|ids?|identifier|arn)))$/
const REMOTE = /^(git\+)?(https?|ssh|git):\/\/|^[\w.-]+@[\w.-]+:/

const patterns = new Map<string, RegExp>()

/** The operands after the subcommand, or undefined where it is another one. */
function after(subcommand: string | undefined, operands: string[]): string[] | undefined {
  if (subcommand === undefined) return undefined
  if (subcommand === '') return operands
  const pattern =
    patterns.get(subcommand) ?? new RegExp(`^(?:${subcommand.replaceAll('…', '(?:\\S+ ){0,4}?')})(?:(?= |$)|^)`, 'i')
  patterns.set(subcommand, pattern)
  const head = operands.slice(0, MAX_OPERANDS).map((operand) => operand.slice(0, MAX_WORD).replace(/\s/g, '_'))
  const matched = pattern.exec(head.join(' '))?.[0]
  return matched === undefined ? undefined : operands.slice(matched === '' ? 0 : matched.split(' ').length)
}

function holds(conditions: Conditions, options: Options, args: string[]): boolean {
  if (conditions.with && !options.hasAbbreviated(conditions.with)) return false
  if (options.has(conditions.unless)) return false
  return conditions.matching?.test(args.map((arg) => arg.slice(0, MAX_WORD).replace(/\s/g, '_')).join(' ')) ?? true
}

export function isListed(program: string): boolean {
  return PROGRAMS.has(program)
}

export function readByRules(command: Invocation): Stream {
  const {
    shell: { findings },
    args,
    text,
  } = command
  const program: Program = PROGRAMS.get(command.program) ?? ANY_PROGRAM
  const options = new Options(args, `${program.valued ?? ''} ${program.sql ?? ''}`)
  const output = mixed(command.stdin, command.substituted)
  const isDryRun = options.has(`--dry-run --help ${program.dryRun ?? ''}`) && !options.has('--no-dry-run')
  // An unknown program may ignore these options, so only its rules are skipped.
  if (
    isDryRun ||
    (program === ANY_PROGRAM && TAKES_NAMES.test(command.program)) ||
    (args.length === 1 && args[0] === '--version') ||
    (command.program === 'aws' && args.at(-1) === 'help' && args.length <= 3)
  ) {
    findings.does(program === ANY_PROGRAM ? 'execute' : 'read')
    return output
  }
  for (const sql of options.values(program.sql ?? '')) readSql(findings, sql)
  if (program === ANY_PROGRAM) for (const arg of args) if (SQL_TEXT.test(arg)) readSql(findings, arg)
  if (command.program === 'bq' && options.operands[0] === 'query') readSql(findings, options.operands.at(-1) ?? '')
  if (after(program.connects, options.operands)) {
    for (const arg of args)
      if (REMOTE.test(arg))
        findings.reaches(arg.replace(/^git\+/, ''), /^(push|remote)$/.test(options.operands[0] ?? ''))
  }
  for (const [subcommand, cause, conditions = {}] of program.rules ?? []) {
    const targets =
      after(subcommand, options.operands) ??
      (options.certainOperands.length > 0 ? after(subcommand, options.certainOperands) : undefined)
    if (!targets || !holds(conditions, options, args)) continue
    const { kind } = CAUSES[cause]
    findings.danger(cause, text, [...targets, ...options.valuesLike(NAMING_OPTION)])
    if (kind === 'upload') readFiles(command, targets)
    return { ...output, isSecret: kind === 'secret_read' }
  }
  if (program === ANY_PROGRAM && DESTROYING_NAME.test(command.program)) {
    findings.danger('resources_deleted', text, options.operands)
  }
  findings.does(after(program.reads, options.operands) ? 'read' : (program.does ?? 'execute'))
  return output
}
