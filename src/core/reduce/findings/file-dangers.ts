// The dangers in the files that a tool downloads or attaches.
import { CAUSES, type Cause } from '../../commands/causes.ts'
import type { Danger } from '../../commands/inspection.ts'
import { causeOfWriting, isSecretFile, resolvePath } from '../../commands/paths.ts'
import type { PlacedMark } from '../call-anchors.ts'

const MAX_DOWNLOADS = 64

function dangerAt(path: string, cause: Cause | undefined): Danger[] {
  return cause ? [{ ...CAUSES[cause], cause, text: path, targets: [path] }] : []
}

export function lastStep(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1)
}

/** A download takes the last step of its URL as its name. */
export function downloadDangers(marks: PlacedMark[], folders: string[]): Danger[] {
  const urls = marks.filter(({ role }) => role === 'link').slice(0, MAX_DOWNLOADS)
  const names = urls.map(({ text }) => lastStep(text.slice(0, 4096).split(/[?#]/, 1)[0] ?? ''))
  const paths = [...names, ...folders.flatMap((folder) => [folder, ...names.map((name) => `${folder}/${name}`)])]
  return paths.flatMap((path) => dangerAt(path, causeOfWriting(resolvePath(path))))
}

export function attachmentDangers(values: string[]): Danger[] {
  const paths = values.filter((value) => /^[~./]|^[\w.-]+$/.test(value) && /[./_]/.test(value))
  return paths.flatMap((path) => dangerAt(path, isSecretFile(resolvePath(path)) ? 'secret_read' : undefined))
}
