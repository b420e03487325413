// Engine 2's reading of one call, before its session is asked anything: what it does, to what, and what can leave.
import { inspectCall } from '../../commands/index.ts'
import type { Danger, Inspection } from '../../commands/inspection.ts'
import { isDisposable, resolvePath } from '../../commands/paths.ts'
import type { Tokenise } from '../../crypto/pseudonym.ts'
import type { JsonObject } from '../../json/value.ts'
import type { Catalogue } from '../../policy/catalogue.ts'
import { classify, withArguments } from '../../policy/classify.ts'
import type { RuleIndex } from '../../policy/compile.ts'
import type { Lexicon } from '../../policy/document.ts'
import type { CallFacts } from '../../policy/inputs.ts'
import type { NameFacts } from '../../policy/names.ts'
import type { DimensionValue } from '../../policy/vocabulary.ts'
import type { PlacedMark, Reading } from '../call-anchors.ts'
import type { KindOf } from '../keys.ts'
import { type AccessKind, plainValue } from '../language/words.ts'
import type { Perimeter } from '../perimeter.ts'
import { type ArgumentValues, argumentValues } from './argument-values.ts'
import { containedIn, kindsSought } from './contains.ts'
import { attachmentDangers, downloadDangers, lastStep } from './file-dangers.ts'
import { endOfPath } from './own-files.ts'
import { type Reach, reachOfCall } from './reach.ts'
import { termToken } from './terms.ts'
import { type ToolWords, toolWords } from './tool-words.ts'

const MAX_MADE = 16
const INSTRUCTION_FILE = /(^|\/)(agents|claude|gemini|skill|copilot-instructions)\.md$|\.cursorrules$/i

export interface CallProfile extends Reach {
  tokenise: Tokenise
  operation: DimensionValue<'operation'>
  /** The tool's own operation is to delete. */
  deletes: boolean
  words: ToolWords
  given: ArgumentValues
  inspection: Inspection | null
  /** Those of its commands, and of the files that it downloads or attaches. */
  dangers: Danger[]
  /** The access that its name or its flags give. */
  access: AccessKind | undefined
  signsIn: boolean
  /** It deletes only temporary files and build output. */
  isDisposable: boolean
}

interface Reader {
  lexicon: Lexicon
  tokenise: Tokenise
  kindOf: KindOf
  searches: RuleIndex
  lookup: Catalogue['lookup']
  readName(tool: string): NameFacts
}

interface Call {
  tool: string
  args: JsonObject
  facts: CallFacts
  marks: PlacedMark[]
  perimeter: Perimeter
}

interface Profiled {
  profile: CallProfile
  facts: Pick<CallFacts, 'argument_op' | 'dangers' | 'contains'>
  reading: Reading | undefined
}

function accessGiven(
  operation: CallProfile['operation'],
  words: ToolWords,
  given: ArgumentValues,
): AccessKind | undefined {
  if (operation === 'read' || operation === 'delete') return undefined
  // A new thing with no content holds nothing that being public could expose.
  const isEmpty = words.creates && given.access === 'public' && !given.hasContent
  return (isEmpty ? undefined : given.access) ?? words.access
}

function namesOnlyDisposable({ paths, overflowed, isHosted }: ArgumentValues): boolean {
  return paths.length > 0 && !overflowed && !isHosted && paths.every((path) => isDisposable(resolvePath(path)))
}

/** A file that is written whole holds nothing but what the session put there. */
function madeBy({ operation, given, words, inspection }: CallProfile): string[] {
  const writesWhole = operation === 'write' && words.writesWhole && given.hasContent && !given.isHosted
  if (writesWhole) return given.paths.slice(0, MAX_MADE).map((path) => resolvePath(path))
  // A slash marks a folder, whose content is the session's too.
  return (inspection?.made ?? []).slice(0, MAX_MADE).flatMap((folder) => [folder, `${folder}/`])
}

function editedBy({ operation, given, words, inspection }: CallProfile): string[] {
  const isEditor = operation === 'write' && words.acts.includes('edit') && !given.isHosted
  const paths = [...(isEditor ? given.paths : []), ...(inspection?.written ?? [])].slice(0, MAX_MADE)
  return [...new Set(paths.flatMap((path) => [endOfPath(path), lastStep(path)]))]
}

function readingOf(profile: CallProfile): Reading | undefined {
  const { tokenise, operation, given, links, dangers } = profile
  const made = [
    ...madeBy(profile).map((path) => termToken(tokenise, `made ${path}`)),
    ...editedBy(profile).map((path) => termToken(tokenise, `edited ${path}`)),
  ]
  const path = operation === 'read' && given.paths.length === 1 ? plainValue(given.paths[0] ?? '') : ''
  const names = new Set(path && [path, lastStep(path), path.slice(0, Math.max(0, path.lastIndexOf('/')))])
  const own = links.flatMap((link) => (link.path ? termToken(tokenise, `link ${link.path}`) : []))
  const reading: Reading = {
    ...(path && { names: [...names].flatMap((name) => (name ? termToken(tokenise, `word ${name}`) : [])) }),
    ...(made.length > 0 && { made }),
    ...(own.length > 0 && { links: own }),
    ...(dangers.some(({ kind }) => kind === 'secret_read') && { secrets: true }),
    ...(INSTRUCTION_FILE.test(path) && { instructions: true }),
  }
  return Object.keys(reading).length > 0 ? reading : undefined
}

export function profileCall(reader: Reader, { tool, args, facts, marks, perimeter }: Call): Profiled {
  const entry = reader.lookup(tool)
  const inspection = inspectCall(tool, args)
  const words = toolWords(tool)
  const given = argumentValues(args, reader.kindOf)
  const chosen = inspection?.operation && { argument_op: inspection.operation }
  const own = classify(reader.lexicon, reader.readName(tool), entry?.signals ?? {}, facts)
  const classified = withArguments(own, { ...facts, ...chosen })
  const operation = classified.operation.value
  const deletes = own.operation.value === 'delete'
  const hasRecipients = facts.signals.recipient_count !== undefined
  const reach = reachOfCall({ classified, words, given, inspection, marks, perimeter, hasRecipients }, reader.kindOf)
  const dangers = [
    ...(inspection?.dangers ?? []),
    ...(words.acts.includes('download') ? downloadDangers(reach.marks, given.paths) : []),
    ...(own.operation.value === 'send' ? attachmentDangers(given.values) : []),
  ]
  const access = accessGiven(operation, words, given)
  const rules = [...reader.searches(tool), ...(entry ? reader.searches(entry.name) : [])]
  const { kinds, signsIn } = containedIn(args, kindsSought(rules, reach.leaves), inspection?.sources)
  const profile: CallProfile = {
    ...reach,
    tokenise: reader.tokenise,
    operation,
    deletes,
    words,
    given,
    inspection,
    dangers,
    access,
    signsIn,
    isDisposable: deletes && namesOnlyDisposable(given),
  }
  const dangerKinds = new Set(dangers.map(({ kind }) => kind))
  if (access) dangerKinds.add('access')
  return {
    profile,
    facts: {
      ...chosen,
      ...(dangerKinds.size > 0 && { dangers: [...dangerKinds].sort() }),
      ...(kinds.length > 0 && { contains: kinds }),
    },
    reading: readingOf(profile),
  }
}
