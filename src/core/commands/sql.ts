// What SQL does. Only its words, quotes and brackets are read, so that every dialect is covered.
import type { Cause } from './causes.ts'
import type { Findings } from './findings.ts'
import type { CommandOperation } from './inspection.ts'
import { SQL_OPERATIONS, SQL_RULES } from './tables/sql.ts'

// Dialects disagree on where a string or a comment ends, so text is read both ways and either reading counts.
const STANDARD =
  /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\$([A-Za-z_]{0,32})\$[\s\S]*?(?:\$\1\$|$)|[\p{L}\d_@][\p{L}\d_$.]*|<>|!=|\S/gu
const MYSQL =
  /(?:--\s|#)[^\n]*|\/\*M?!\d*|\/\*[\s\S]*?(?:\*\/|$)|'[^'\\]*(?:\\[\s\S][^'\\]*)*'?|"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|`[^`]*`?|[\p{L}\d_@][\p{L}\d_$.]*|<>|!=|\S/gu
const READS_DIFFERENTLY = /[\\#$]|\/\*M?!|--\S/

const MAX_DEPTH = 4
/** No rule looks further into a statement than this many words. */
const HEAD = 64
/** A statement can start with one of these in the middle of another: after `WITH`, in a block, or with no semicolon. */
const STARTS_INSIDE =
  /^(DELETE (FROM|TOP)|UPDATE \S+ (\S+ ){0,2}SET|INSERT INTO|TRUNCATE [^(]|DROP (TABLE|DATABASE|SCHEMA))/
const NOT_A_START = /^(ON|FOR|DO|KEY|GRANT|REVOKE|BEFORE|AFTER|OR|OF|,)$/
const NOT_A_NAME =
  /^(DROP|DELETE|FROM|TRUNCATE|UPDATE|ALTER|CREATE|GRANT|REVOKE|TABLE|DATABASE|SCHEMA|KEYSPACE|COLUMN|USER|ROLE|IF|EXISTS|ONLY|CASCADE|RESTRICT|ALL|PRIVILEGES|ON|TO|SELECT|INSERT|OR|REPLACE|\W)$/i
const ALWAYS_TRUE =
  /(?:^|OR )(?:TRUE|1|(\S+) = \1|1 (?:>|<>|!=) 0|\S+ LIKE '%'|\S*ID (?:IS NOT NULL|> =? ?0))(?: OR| RETURNING| LIMIT|$)/

function statementsIn(sql: string, dialect: RegExp): string[][] {
  const statements: string[][] = [[]]
  for (const [token] of sql.matchAll(dialect)) {
    if (token === ';') statements.push([])
    else if (!/^(--|\/\*|#.)/s.test(token)) statements.at(-1)?.push(token)
  }
  return statements.filter((tokens) => tokens.length > 0)
}

/** Cuts a statement where another starts inside it. */
function partsOf(tokens: string[], words: string[]): [from: number, to: number][] {
  const starts = [0]
  for (let at = 1; at < tokens.length; at++) {
    if (!/^(DELETE|UPDATE|INSERT|TRUNCATE|DROP)$/.test(words[at] ?? '') || NOT_A_START.test(words[at - 1] ?? ''))
      continue
    if (STARTS_INSIDE.test(words.slice(at, at + 6).join(' '))) starts.push(at)
  }
  return starts.map((from, index) => [from, starts[index + 1] ?? tokens.length])
}

/** Whether a `WHERE` of the statement's own keeps it from touching every row. */
function isFiltered(words: string[]): boolean {
  let depth = 0
  for (const [at, word] of words.entries()) {
    if (word === '(') depth++
    else if (word === ')' && --depth < 0) return false
    else if (word === 'WHERE' && depth === 0) {
      const condition = words.slice(at + 1, at + HEAD).filter((each) => each !== '(' && each !== ')')
      return !ALWAYS_TRUE.test(condition.map((each) => each.slice(0, HEAD)).join(' '))
    }
  }
  return false
}

function causeOf(words: string[]): Cause | undefined {
  const head = words
    .slice(0, HEAD)
    .map((word) => (/^['$]/.test(word) ? "''" : word.slice(0, HEAD)))
    .join(' ')
  if (words[0] === 'DELETE') return isFiltered(words) ? undefined : 'rows_deleted'
  if (words[0] === 'UPDATE' && words.includes('SET') && !isFiltered(words)) return 'rows_overwritten'
  return SQL_RULES.find(([pattern]) => pattern.test(head))?.[1]
}

function targetsOf(tokens: string[]): string[] {
  const end = tokens.findIndex((token) => /^(WHERE|SET|WITH|IDENTIFIED|USING|PASSWORD|\()$/i.test(token))
  const names = tokens.slice(1, end < 0 ? HEAD : end).filter((token) => !NOT_A_NAME.test(token))
  return names.map((name) => name.replace(/^["'`]|["'`]$/g, ''))
}

function operationOf(words: string[]): CommandOperation {
  const first = words.find((word) => word !== '(') ?? ''
  const operation = SQL_OPERATIONS.get(first) ?? 'execute'
  return operation === 'read' && words.includes('INTO') ? 'write' : operation
}

function readStatement(findings: Findings, tokens: string[], depth: number): void {
  const words = tokens.map((token) => token.toUpperCase())
  if (words[0] === 'EXPLAIN' && !words.slice(1, 8).some((word) => /^ANALY[SZ]E$/.test(word))) {
    findings.does('read')
    return
  }
  for (const [from, to] of partsOf(tokens, words)) {
    const part = words.slice(from, to)
    findings.does(operationOf(part))
    const cause = causeOf(part)
    const written = tokens.slice(from, to)
    if (cause) findings.danger(cause, written.join(' ').replace(/ ([,)])|(\() /g, '$1$2'), targetsOf(written))
  }
  // These run the SQL that they are given as a string.
  if (!/^(DO|EXEC|EXECUTE|PREPARE|SP_EXECUTESQL)$/.test(words[0] ?? '')) return
  for (const token of tokens) {
    if (/^['$]/.test(token)) readSql(findings, token.replace(/^(\$\w*\$|')|(\$\w{0,32}\$|')$/g, ''), depth + 1)
  }
}

export function readSql(findings: Findings, sql: string, depth = 0): void {
  if (!findings.affords(sql.length)) return
  const readings = (READS_DIFFERENTLY.test(sql) ? [STANDARD, MYSQL] : [STANDARD]).map((each) => statementsIn(sql, each))
  const endsInString = (statements: string[][]): boolean => /^'([\s\S]*[^'])?$/.test(statements.at(-1)?.at(-1) ?? '')
  if (depth > MAX_DEPTH || readings.every(endsInString)) findings.danger('unparsed', sql)
  if (depth > MAX_DEPTH) return
  for (const tokens of readings.flat()) readStatement(findings, tokens, depth)
}
