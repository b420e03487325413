// What a short program in Python, JavaScript, Ruby, Perl or PHP does. It is searched for well-known calls and is not
// parsed, so this finds careless code and not code that is written to hide.
import { deleteFiles, readFiles, writeFiles } from './shell/file-effects.ts'
import type { Shell } from './shell/invocation.ts'
import { upload } from './shell/network.ts'
import { readSql } from './sql.ts'
import { CALLS, type CallEffect } from './tables/code.ts'

const STRING_OR_COMMENT =
  /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|"(?:[^"\\\n]|\\.){0,4096}"?|'(?:[^'\\\n]|\\.){0,4096}'?|`[^`]*`?|(?<!\S)(?:#|\/\/) [^\n]*/g
/** How far a call's arguments are read. */
const REACH = 2048

const unquoted = (literal: string): string =>
  literal.replace(/^("""|'''|["'`])|("""|'''|["'`])$/g, '').replace(/\\(["'\\])/g, '$1')

/** The strings among the arguments that start at `from`. `outline` is the code with its strings blanked. */
function argumentsAt(
  code: string,
  outline: string,
  from: number,
): { source: string; strings: string[]; isLiteral: boolean } {
  let end = from
  for (let depth = 0; end < Math.min(outline.length, from + REACH); end++) {
    const char = outline.charAt(end)
    if (char === '(') depth++
    else if (char === ')' ? --depth <= 0 : depth === 0 && /[;\n]/.test(char)) break
  }
  const source = code.slice(from, end + 1)
  const strings = Array.from(source.matchAll(STRING_OR_COMMENT), ([literal]) => unquoted(literal))
  return { source, strings, isLiteral: /^[\s([]*[rbf]?"[" ]*[,)\];]|^\s*"[" ]*$/.test(outline.slice(from, end + 1)) }
}

/** The variables that are only ever given a new temporary folder. */
function temporaryNames(outline: string): Set<string> {
  const names = new Set<string>()
  if (!outline.includes('mkdtemp')) return names
  const others = new Set<string>()
  for (const [, name = '', made] of outline.matchAll(/\b(\w{1,60})(?: in | ?=(?!=) ?((?:\w{1,20}\.)?mkdtemp)?)/g)) {
    if (made) names.add(name)
    else others.add(name)
  }
  return new Set([...names].filter((name) => !others.has(name)))
}

export function readCode(shell: Shell, code: string, runsBackticks = false): void {
  const { findings } = shell
  findings.does('execute')
  if (!findings.affords(code.length)) return
  const outline = code.replace(STRING_OR_COMMENT, (literal) => {
    if (runsBackticks && literal.startsWith('`')) shell.script(unquoted(literal))
    return (/^[#/]/.test(literal) ? ' ' : '"').repeat(literal.length)
  })
  const hasSocket = /socket/i.test(outline)
  const listsFiles = /\b(listdir|walk|r?glob|iterdir|scandir|readdir(Sync)?)\(/.test(outline)
  const temporary = temporaryNames(outline)
  const connections = code.match(/connect\(.{0,12}/g) ?? []
  const isInMemory = connections.length > 0 && connections.every((call) => /^connect\(["']:memory:/.test(call))
  let holdsSecret = /\b(os\.environ|process\.env)\s*[,)]/.test(outline)
  for (const [pattern, effect] of CALLS) {
    for (const { 0: name, index } of outline.matchAll(pattern)) {
      const { source, strings, isLiteral } = argumentsAt(code, outline, index + name.length)
      if (!findings.affords(source.length + 16)) return
      const command = { shell, text: name + source }
      const [first = ''] = strings
      const urls = strings.filter((text) => /^https?:\/\//.test(text))
      const effects: Record<CallEffect, () => void> = {
        open: () => {
          if (/^[wax]/.test(strings[1] ?? '')) writeFiles(command, [first])
          else if (readFiles(command, strings.slice(0, 1)).isSecret) holdsSecret = true
        },
        write: () => writeFiles(command, strings.slice(0, 1)),
        deleteTree: () => {
          if (temporary.has(/^\((\w+)[,)]/.exec(source)?.[1] ?? '')) return
          deleteFiles(command, [isLiteral ? first : source.replace(/^\(|\)$/g, '')], true)
        },
        deleteFile: () => deleteFiles(command, listsFiles && !isLiteral ? ['{}'] : strings.slice(0, 1), false),
        shell: () => {
          if (/^[\s(]*\[|^[^,]*,\s*\[/.test(source)) shell.run(strings, { stdin: undefined, substituted: undefined })
          else shell.script(strings.join(' '))
        },
        sql: () => {
          if (!isInMemory && /^\s*(drop|delete|truncate|alter|grant|update)\s/i.test(first)) readSql(findings, first)
        },
        request: () => {
          const sendsData = !isLiteral || /post|put|patch/i.test(name) || /\b(data|body|json|params)\b/.test(source)
          for (const url of urls) findings.reaches(url, sendsData)
          if (holdsSecret && sendsData) upload(command, urls, { isSecret: true })
          if (/\.delete$/.test(name)) findings.danger('resources_deleted', command.text, urls)
        },
        evaluate: () => {
          if (/urlopen|requests\.|fetch|https?:/.test(source)) findings.danger('downloaded_code', command.text, urls)
          else if (/decode|base64|atob|fromhex|unhexlify/.test(source)) findings.danger('hidden_code', command.text)
        },
        dropData: () => findings.danger('database_dropped', command.text),
        remoteShell: () => {
          if (hasSocket) findings.danger('remote_shell', command.text)
        },
      }
      effects[effect]()
    }
  }
}
