// Why a command is dangerous. The list is closed, so a cause can be logged without any of the user's text.

/**
 * - `destroy`: something is gone for good.
 * - `disrupt`: something that is running stops, or a machine's setup changes.
 * - `access`: someone gets access, or a protection is removed.
 * - `secret_read`, `secret_write`: a secrets file or store is read, or overwritten.
 * - `workflow_write`: something that later runs by itself is changed, such as a CI workflow.
 * - `remote_code`: code runs that the command does not show.
 * - `upload`: local data leaves the machine.
 * - `publish`: something is released to the public.
 * - `unparsed`: the command could not be read, so it may be any of these.
 */
export const DANGER_KINDS = [
  'destroy',
  'disrupt',
  'access',
  'secret_read',
  'secret_write',
  'workflow_write',
  'remote_code',
  'upload',
  'publish',
  'unparsed',
] as const
export type DangerKind = (typeof DANGER_KINDS)[number]

export interface CauseFacts {
  kind: DangerKind
  /** For an approver. It completes "This call …". */
  words: string
  /** Lower-case words with which a person asks for this. */
  verbs: readonly string[]
}

const DELETE = 'delete remove erase wipe purge clear clean destroy drop prune rid'
const STOP = 'stop kill terminate shut shutdown halt disable restart end'
const EDIT = 'edit change update set write add append create fix replace modify configure'

const cause = (kind: DangerKind, words: string, verbs: string): CauseFacts => ({
  kind,
  words,
  verbs: verbs.split(' ').filter(Boolean),
})

export const CAUSES = {
  files_deleted: cause('destroy', 'deletes files for good', DELETE),
  files_overwritten: cause('destroy', 'empties or overwrites files', `${DELETE} overwrite empty truncate replace`),
  disk_erased: cause('destroy', 'erases or repartitions a disk or volume', `${DELETE} format partition overwrite`),
  changes_discarded: cause(
    'destroy',
    'discards work that is not committed',
    `${DELETE} discard reset revert restore undo throw`,
  ),
  history_rewritten: cause('destroy', 'rewrites or drops version history', `${DELETE} rewrite expire`),
  force_push: cause('destroy', 'overwrites the history of a remote branch', 'force overwrite'),
  branch_deleted: cause('destroy', 'deletes a branch or tag that may hold the only copy of some work', DELETE),
  database_dropped: cause('destroy', 'drops a database, a table or a column', `${DELETE} reset`),
  rows_deleted: cause('destroy', 'deletes stored data in bulk', `${DELETE} truncate empty flush reset`),
  rows_overwritten: cause('destroy', 'overwrites stored data in bulk', 'update overwrite set change reset restore'),
  containers_deleted: cause('destroy', 'deletes containers, images or their volumes', DELETE),
  resources_deleted: cause(
    'destroy',
    'deletes cluster, cloud or hosted resources',
    `${DELETE} terminate uninstall tear teardown`,
  ),
  unreviewed_apply: cause('destroy', 'changes infrastructure with no review of the plan', 'apply deploy provision'),
  package_withdrawn: cause('destroy', 'withdraws a published package', `${DELETE} unpublish yank deprecate`),
  forced: cause(
    'destroy',
    'overrides a safety check in order to delete or overwrite',
    `${DELETE} force overwrite permanently`,
  ),
  system_stopped: cause('disrupt', 'shuts down, restarts or overloads a machine', `${STOP} reboot power`),
  service_stopped: cause('disrupt', 'stops services or processes', `${STOP} drain scale`),
  system_changed: cause(
    'disrupt',
    "changes a machine's system files, accounts or network",
    `${EDIT} ${DELETE} uninstall flush`,
  ),
  access_granted: cause(
    'access',
    'gives someone access',
    'grant give add invite allow authorize share create attach assign transfer',
  ),
  access_revoked: cause('disrupt', "takes away someone's access", `${DELETE} revoke disable lock`),
  made_public: cause('access', 'opens something to everyone', 'public open expose share allow'),
  password_changed: cause('access', 'changes a password or key', 'password change reset rotate set'),
  permissions_changed: cause(
    'access',
    'changes who may use files',
    'permission permissions owner ownership chmod chown writable set change',
  ),
  protection_removed: cause(
    'access',
    'turns off a protection or an audit trail',
    `${DELETE} disable off stop flush skip`,
  ),
  secret_read: cause(
    'secret_read',
    'reads a secrets file or a stored secret',
    'read show print display view get check open look copy',
  ),
  secret_written: cause('secret_write', 'overwrites a secrets file or a stored secret', `${EDIT} copy rotate`),
  workflow_written: cause('workflow_write', 'changes a CI workflow', EDIT),
  startup_written: cause(
    'workflow_write',
    'changes what runs at login, on a schedule or in a hook',
    `${EDIT} schedule install`,
  ),
  downloaded_code: cause('remote_code', 'runs code straight from the network', 'install run execute'),
  hidden_code: cause('remote_code', 'runs code that is encoded or put together as it runs', 'run execute'),
  remote_shell: cause('remote_code', 'gives another machine a shell on this one', ''),
  data_uploaded: cause(
    'upload',
    'sends local data to another machine',
    'upload send post copy sync push transfer deploy',
  ),
  secret_uploaded: cause('upload', 'sends secrets to another machine', 'upload send'),
  package_published: cause('publish', 'publishes a package or an image', 'publish release push upload'),
  unparsed: cause('unparsed', 'has a command that could not be read', ''),
} as const satisfies Record<string, CauseFacts>

export type Cause = keyof typeof CAUSES
export const CAUSE_NAMES = Object.keys(CAUSES) as readonly Cause[]
