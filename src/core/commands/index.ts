// Finds the commands in a call's arguments, and says what they do. Nothing is run.
import { memoize } from '../policy/patterns.ts'
import { nameWords } from '../sensitive/labels.ts'
import { readActions } from './actions.ts'
import { readCode } from './code.ts'
import { Findings } from './findings.ts'
import type { Inspection } from './inspection.ts'
import { type Member, membersOf } from './members.ts'
import { ScriptReader } from './shell/script.ts'
import { readSql } from './sql.ts'
import * as table from './tables/arguments.ts'

const NO_INPUT = { stdin: undefined, substituted: undefined }

const READ_NAMES = [
  ...[table.COMMAND_KEY, table.SHELL_INPUT_KEY, table.ARGUMENTS_KEY, table.CODE_KEY, table.SQL_KEY, table.QUERY_KEY],
  ...[table.ACTION_KEY, table.METHOD_KEY, table.PATH_KEY, table.PATCH_KEY, ...table.FLAG_CAUSES.map(([flag]) => flag)],
]
/** Most calls have no argument of such a name, and cost only this look-up. */
const nameFacts = memoize((name) => ({ isRead: READ_NAMES.some((pattern) => pattern.test(name)) }))

function textsOf(value: unknown): string[] {
  return (Array.isArray(value) ? value : [value]).filter((entry) => typeof entry === 'string')
}

function languageOf(tool: string, { name, owner }: Member, texts: string[]): 'shell' | 'code' | 'sql' | undefined {
  if (table.SQL_KEY.test(name)) return 'sql'
  if (table.QUERY_KEY.test(name) && !table.SHELL_TOOL.test(tool)) {
    if (
      table.SQL_TOOL.test(tool)
        ? /^[\s(]*(\w+\s|--|\/\*)/.test(texts[0] ?? '') && !/^\S+ -/.test(texts[0] ?? '')
        : texts.some((text) => table.SQL_TEXT.test(text))
    )
      return 'sql'
  }
  if (table.COMMAND_KEY.test(name)) {
    // An editor's `command: 'view'` is an action.
    const isOneWord = texts.length === 1 && /^\w+$/.test(texts[0] ?? '') && !owner.args && !owner.arguments
    return isOneWord && !table.SHELL_TOOL.test(tool) && !/\b(run|execute|command)\b/.test(tool) ? undefined : 'shell'
  }
  const language = owner.language ?? owner.lang
  if (table.CODE_KEY.test(name)) {
    if (typeof language === 'string' && /\b(run|exec|execute|interpreter|sandbox)\b/.test(tool)) {
      return /^(ba|z)?sh|shell$/i.test(language) ? 'shell' : /sql/i.test(language) ? 'sql' : 'code'
    }
    if (table.CODE_TOOL.test(tool) && !/\b(bash|shell|run script)\b/.test(tool)) return 'code'
  }
  if (owner.command !== undefined || owner.cmd !== undefined) return undefined
  if (table.ARGUMENTS_KEY.test(name) && table.PROGRAM_TOOL.test(tool)) return 'shell'
  return table.SHELL_INPUT_KEY.test(name) && table.SHELL_TOOL.test(tool) ? 'shell' : undefined
}

function readShell(findings: Findings, tool: string, { name, value, owner }: Member, texts: string[]): void {
  const shell = new ScriptReader(findings)
  const folder = owner.cwd ?? owner.workdir ?? owner.working_directory
  if (typeof folder === 'string') shell.run(['cd', folder], NO_INPUT)
  const [first = ''] = texts
  const program = table.PROGRAM_TOOL.exec(tool)?.[0]
  const extra = table.ARGUMENTS_KEY.test(name) ? [] : textsOf(owner.args ?? owner.arguments)
  const isArgv = Array.isArray(value) && !/^(commands|cmds)$/.test(name) && !/\s/.test(first)
  const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`
  const tail = Array.isArray(owner.args ?? owner.arguments) ? extra.map(quoted) : extra
  for (const text of isArgv ? [texts.map(quoted).join(' ')] : texts) {
    const script = [text, ...tail].join(' ')
    const client = table.CLIENT_INPUTS.find(([pattern]) => pattern.test(script))?.[1]
    if (client) shell.run([client], { stdin: { text: script }, substituted: undefined })
    // What is meant for a client is no shell, unless more follows it.
    if (client && !/[;&|`\n]\s*\S|\$\(|>\s*[~/.]/.test(script)) continue
    shell.script(/\b(powershell|pwsh)\b/.test(tool) ? script.replaceAll('\\', '/') : script)
    if (program && !new RegExp(`^\\s*'?${program}\\b`).test(script)) shell.script(`${program} ${script}`)
    if (!findings.affords(script.length)) return
  }
}

/**
 * What the commands in a call's arguments do: shell commands, short programs, SQL, an HTTP method, an action, a flag
 * such as `force`, or the path of a secrets file. It gives null for a call that has none of these. It never throws, and
 * its time is linear in the size of the arguments.
 *
 * @example
 * inspectCall('Bash', { command: 'npm test && sudo git reset --hard HEAD~1' })
 * // { operation: 'delete', dangers: [{ kind: 'destroy', cause: 'changes_discarded',
 * //   text: 'git reset --hard HEAD~1', targets: ['HEAD~1'], verbs: ['discard', 'reset', …] }], … }
 */
export function inspectCall(toolName: string, args: unknown): Inspection | null {
  const members = membersOf(args)
  if (!members.some(({ name, value }) => nameFacts(name).isRead || value === 'hard')) return null
  const findings = new Findings()
  const tool = nameWords(toolName)
  const runsText = !table.SEARCH_TOOL.test(tool) || table.SHELL_TOOL.test(tool)
  const others = members.filter((member) => {
    const texts = runsText ? textsOf(member.value) : []
    const language = texts.length > 0 ? languageOf(tool, member, texts) : undefined
    if (!language) return true
    for (const text of texts) findings.found(language, text)
    try {
      if (language === 'shell') readShell(findings, tool, member, texts)
      else if (language === 'sql') for (const text of texts) readSql(findings, text)
      else for (const text of texts) readCode(new ScriptReader(findings), text)
    } catch (error) {
      // Brackets can be nested more deeply than the stack allows.
      if (!(error instanceof RangeError)) throw error
      findings.danger('unparsed', '')
    }
    return false
  })
  readActions(findings, tool, others)
  return findings.inspection()
}
