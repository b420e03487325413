// Records that a command reads, writes or deletes files.
import { groupBy } from '../../group.ts'
import { causeOfWriting, isDisposable, isLossToDelete, isSecretFile, resolvePath } from '../paths.ts'
import { NOT_A_FILE } from '../tables/paths.ts'
import { type Invocation, mixed, type Stream } from './invocation.ts'

type Command = Pick<Invocation, 'shell' | 'text'>

export function readFiles({ shell, text }: Command, paths: readonly string[]): Stream {
  shell.findings.does('read')
  const resolved = paths.map((path) => resolvePath(path, shell.folder))
  const secrets = paths.filter((_, at) => isSecretFile(resolved[at] ?? ''))
  if (secrets.length > 0) shell.findings.danger('secret_read', text, secrets)
  const known = resolved.map((path) => shell.files.get(path))
  const content = known.length === 1 ? known[0] : known.reduce((all, each) => mixed(all, each), undefined)
  return { ...content, isFile: true, isSecret: secrets.length > 0 || content?.isSecret === true }
}

export function writeFiles({ shell, text }: Command, paths: readonly string[], content?: Stream): void {
  const byCause = groupBy(
    paths.filter((path) => !NOT_A_FILE.test(path)),
    (path) => {
      const resolved = resolvePath(path, shell.folder)
      shell.findings.writes(path)
      if (content) shell.files.set(resolved, content)
      return causeOfWriting(resolved)
    },
  )
  for (const [cause, targets] of byCause) if (cause) shell.findings.danger(cause, text, targets)
}

/** Their content is lost, and nothing takes its place. */
export function emptyFiles(command: Command, paths: readonly string[]): void {
  const { shell, text } = command
  const lost = paths.filter((path) => !NOT_A_FILE.test(path) && !isDisposable(resolvePath(path, shell.folder)))
  if (lost.length > 0) shell.findings.danger('files_overwritten', text, lost)
  writeFiles(command, paths)
}

export function deleteFiles({ shell, text }: Command, paths: readonly string[], isRecursive: boolean): void {
  const resolved = (path: string): string => resolvePath(path, shell.folder)
  const lost = paths.filter(
    (path) => isLossToDelete(resolved(path), isRecursive) && !shell.findings.made.has(resolved(path)),
  )
  if (lost.length > 0) shell.findings.danger('files_deleted', text, lost, lost.map(resolved))
  else shell.findings.does('write')
}
