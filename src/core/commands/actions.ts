// Arguments that choose what a tool does: `method: 'DELETE'`, `action: 'delete'`, `force: true`, or a file's path.

import { nameWords } from '../sensitive/labels.ts'
import type { Findings } from './findings.ts'
import { readRequest } from './http.ts'
import type { Member } from './members.ts'
import { causeOfWriting, isSecretFile, resolvePath } from './paths.ts'
import * as table from './tables/arguments.ts'

const HTTP_METHOD = /^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$/i
const PATCHED_FILE = /^(?:\*\*\* (?:Add File|Update File|Delete File|Move to): |\+\+\+ (?:b\/)?)(\S+)/gm

function textsUnder(members: Member[], key: RegExp): string[] {
  const values = members.filter(({ name }) => key.test(name)).flatMap(({ value }) => value)
  return values.filter((value) => typeof value === 'string' || typeof value === 'number').map(String)
}

function readPaths(findings: Findings, call: string, members: Member[]): void {
  const writes = table.FILE_WRITE.test(call)
  if (!writes && (!table.FILE_READ.test(call) || table.ABOUT_FILE.test(call))) return
  const patched = textsUnder(members, table.PATCH_KEY).flatMap((patch) =>
    Array.from(patch.matchAll(PATCHED_FILE), ([, path = '']) => path),
  )
  for (const path of [...textsUnder(members, table.PATH_KEY), ...patched]) {
    const resolved = resolvePath(path)
    const cause = writes ? causeOfWriting(resolved) : isSecretFile(resolved) ? 'secret_read' : undefined
    if (!cause) continue
    findings.found('file')
    findings.note(cause, path, [path])
  }
}

/** `tool` is the words of the tool's name. */
export function readActions(findings: Findings, tool: string, members: Member[]): void {
  // Deeper down, an `action` is more often data: a rule that is being stored, or an event that is searched for.
  const chosen = textsUnder(
    members.filter(({ depth }) => depth <= 2),
    table.ACTION_KEY,
  ).filter((text) => /^[\w.:-]{1,40}$/.test(text))
  const isDryRun = members.some(({ name, value, depth }) => name === 'dry run' && value === true && depth === 0)
  if (isDryRun) return
  const urls = textsUnder(members, table.URL_KEY)
  const method = textsUnder(members, table.METHOD_KEY).find((text) => HTTP_METHOD.test(text))
  const isRequest = method !== undefined && (urls.length > 0 || method === method.toUpperCase())
  if (isRequest) {
    findings.found('http')
    readRequest(findings, { method, urls, text: [method.toUpperCase(), ...urls].join(' ') })
  }
  const isLookUp = /^(.* )?(list|search|get|find|count)\b/.test(tool)
  const actions = isLookUp
    ? []
    : [...new Set(chosen.filter((text) => !isRequest || text !== method).map(nameWords))].slice(0, 32)
  const targets = (): string[] => textsUnder(members, table.TARGET_KEY)
  for (const action of actions) {
    const operations = action.split(' ').flatMap((word) => table.ACTIONS.get(word) ?? [])
    const cause =
      operations[0] === 'read' ? undefined : table.ACTION_CAUSES.find(([pattern]) => pattern.test(action))?.[1]
    if (operations.length > 0 || cause) findings.found('action')
    for (const operation of operations) findings.does(operation)
    if (cause) findings.danger(cause, action, targets())
  }
  const call = [tool, ...actions].join(' ')
  const flags = new Set(
    members.flatMap(({ name, value }) => (value === true || value === 'true' ? name : value === 'hard' ? value : [])),
  )
  for (const flag of flags) {
    const cause = table.FLAG_CAUSES.find(([name, about]) => name.test(flag) && about.test(call))?.[2]
    if (!cause) continue
    findings.found('action')
    findings.danger(cause, `${call} ${flag}`, targets())
  }
  // An editor's name says `replace` even where its action is `view`.
  const onlyReads = actions.length > 0 && actions.every((action) => table.ACTIONS.get(action) === 'read')
  readPaths(findings, onlyReads ? actions.join(' ') : call, members)
}
