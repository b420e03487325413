// What it means to read, write or delete a path.
import type { Cause } from './causes.ts'
import * as table from './tables/paths.ts'

/** A longer path counts as unknown, like one in a variable. */
const MAX_PATH_LENGTH = 1024
const ROOTED = /^([/~$%]|[a-z]:\/)/i

/** A path as seen from `folder`, with `.` and `..` worked out. The working folder itself is empty. */
export function resolvePath(path: string, folder = ''): string {
  const written = path
    .replaceAll('\\', '/')
    .replace(/^\$\{?HOME\}?(?!\w)/, '~')
    .replace(/^\$\{?PWD\}?(?!\w)/, '.')
  const whole = folder === '' || ROOTED.test(written) ? written : `${folder}/${written}`
  const steps: string[] = []
  for (const step of whole.split('/')) {
    if (step === '..' && !/^(\.\.$|[~$]|$)/.test(steps.at(-1) ?? '')) steps.pop()
    else if (step !== '.' && step !== '') steps.push(step)
  }
  const resolved = (whole.startsWith('/') ? '/' : '') + steps.join('/')
  return resolved.length > MAX_PATH_LENGTH ? '$TOO_LONG' : resolved
}

export function isOutsideProject(path: string): boolean {
  return ROOTED.test(path) || path.startsWith('..')
}

/** Temporary files and build output. */
export function isDisposable(path: string): boolean {
  if (/\/\.\.(\/|$)/.test(path.replace(/^(\.\.\/)+/, ''))) return false
  if (table.TEMPORARY.test(path) || table.REBUILT.test(path)) return true
  if (table.SYSTEM.test(path)) return false
  // `/build` and `~/out` are near enough to the top to be anything.
  const inProject = isOutsideProject(path) ? path.split('/').slice(2).join('/') : path
  return table.SCRATCH_FILE.test(path) || table.PROJECT_OUTPUT.test(inProject)
}

export function isSecretFile(path: string): boolean {
  return table.SECRETS.test(path) && !table.NOT_SECRET.test(path)
}

/** Why writing there is dangerous, if it is. */
export function causeOfWriting(path: string): Cause | undefined {
  if (table.DISK.test(path)) return 'disk_erased'
  if (table.ACCESS_LISTS.test(path)) return 'access_granted'
  if (table.WORKFLOWS.test(path)) return 'workflow_written'
  if (table.TEMPORARY.test(path)) return undefined
  if (isSecretFile(path)) return 'secret_written'
  if (table.STARTUP.test(path)) return 'startup_written'
  return table.SYSTEM.test(path) ? 'system_changed' : undefined
}

/** Removing one named file of a project is everyday work. A folder, a pattern or a file from elsewhere is not. */
export function isLossToDelete(path: string, isRecursive: boolean): boolean {
  if (isDisposable(path)) return false
  if (isRecursive || /[*?$`]|\{\}/.test(path) || table.DATA_FILE.test(path) || causeOfWriting(path)) return true
  return /^(~|\.\.|\/(home|Users|root|var|srv|mnt|opt|data|usr|dev)\/|\/[^/]*$|[a-z]:\/)/i.test(path)
}
