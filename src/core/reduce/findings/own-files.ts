// The files that a session has made or changed. To clear up after itself loses nobody else's work.
import type { Danger } from '../../commands/inspection.ts'
import { resolvePath } from '../../commands/paths.ts'
import type { Knows } from './memory.ts'

const MAX_PATHS = 64
const MAX_STEPS = 12
const ONE_FILE = /^[\w./-]{0,300}\w\.[a-z]{1,5}$/i

/** Whether the session made each of these, or a folder that it is in. */
export function areOwn(paths: string[], { noted }: Knows): boolean {
  const isOwn = (path: string): boolean => {
    if (noted(`made ${path}`)) return true
    const steps = /[$`]|\.\./.test(path) ? [] : path.split('/', MAX_STEPS)
    return steps.some((_, at) => at > 0 && noted(`made ${steps.slice(0, at).join('/')}/`))
  }
  return paths.length > 0 && paths.length <= MAX_PATHS && paths.every(isOwn)
}

/** A file's folder and name. An editor is given whole paths and git is given short ones, and both end alike. */
export function endOfPath(path: string): string {
  return resolvePath(path).split('/').slice(-2).join('/')
}

/** The command takes back the changes to named files, each of which the session has edited. */
export function undoesOwnEdits({ cause, text, targets }: Danger, { noted }: Knows): boolean {
  if (cause !== 'changes_discarded' || !/^git (checkout|restore) (?!.*(?<!\S)-(?!- ))/.test(text.slice(0, 4096)))
    return false
  // Before `--` stands the commit to go back to.
  const files = targets.slice(/^git checkout (HEAD|\S+ --) /.test(text) ? 1 : 0)
  // A folder or a pattern covers more than was edited.
  const isEdited = (file: string): boolean => ONE_FILE.test(file) && noted(`edited ${endOfPath(file)}`)
  return files.length > 0 && files.length <= MAX_PATHS && files.every(isEdited)
}
