// Version control, and the hosts of repositories.
import type { Program } from './program.ts'

const SHARED_BRANCH = /[ :/](main|master|trunk|develop|prod|production|release\S*)( |$)/
/** A branch's name can end as a file's does, so the usual prefixes of branches are left out. */
const FILE_OPERAND =
  / (\.|:\/|\.\.?\/\S*|\S*[*/]|(?!(origin|upstream|feature|feat|fix|hotfix|release|dependabot)\/|\S*\d\.x( |$))[^\s-]\S*\.[a-z]{1,5})( |$)/

export const VERSION_CONTROL: Program[] = [
  {
    names: 'git',
    valued:
      '-C -c --git-dir --work-tree --namespace -m --message -b -B -e --exclude --source -o --push-option --author',
    does: 'write',
    connects: 'clone|fetch|pull|push|ls-remote|submodule add|remote (add|set-url)',
    reads:
      'status|log|diff|show|blame|grep|ls-\\w+|rev-\\w+|describe|shortlog|cat-file|merge-base|check-ignore|version|help|fetch|stash (list|show)|worktree list|remote show|(branch|tag|remote|reflog)$',
    rules: [
      ['reset', 'changes_discarded', { with: '--hard --merge' }],
      ['checkout|switch', 'changes_discarded', { with: '-f --force --discard-changes --pathspec-from-file' }],
      ['checkout', 'changes_discarded', { matching: / -- \S/ }],
      [
        'checkout',
        'changes_discarded',
        { matching: FILE_OPERAND, unless: '-b -B --orphan -t --track --ours --theirs -p' },
      ],
      ['checkout(?= \\S+ \\S)', 'changes_discarded', { unless: '-b -B --orphan -t --track --ours --theirs -p' }],
      ['restore', 'changes_discarded', { with: '-W --worktree' }],
      ['restore', 'changes_discarded', { unless: '-S --staged -p' }],
      ['clean', 'changes_discarded', { unless: '-n -i --interactive' }],
      ['stash (drop|clear)', 'changes_discarded'],
      [
        'rm|worktree remove|submodule deinit|checkout-index',
        'changes_discarded',
        { with: '-f --force', unless: '--cached -n' },
      ],
      ['rm(?= [.*]$)', 'files_deleted', { unless: '--cached -n' }],
      ['read-tree', 'changes_discarded', { with: '--reset' }],
      ['push', 'force_push', { with: '-f --force --mirror', unless: '-n' }],
      ['push', 'force_push', { matching: / \+\S/, unless: '-n' }],
      ['push', 'force_push', { with: '--force-with-lease', matching: SHARED_BRANCH, unless: '-n' }],
      ['push', 'branch_deleted', { with: '-d --delete --prune', unless: '-n' }],
      ['push', 'branch_deleted', { matching: / :\S/, unless: '-n' }],
      ['push(?= (https?://|ssh://|\\S+@\\S+:))', 'data_uploaded', { unless: '-n' }],
      ['branch', 'branch_deleted', { with: '-D' }],
      ['branch', 'history_rewritten', { with: '-f --force' }],
      ['lfs prune', 'history_rewritten', { with: '-f --force' }],
      ['', 'hidden_code', { matching: /(^| )-c (alias\.|core\.(sshcommand|fsmonitor)=)/i }],
      ['tag|update-ref', 'branch_deleted', { with: '-d --delete' }],
      ['filter-branch|filter-repo|reflog (expire|delete)', 'history_rewritten', { unless: '--analyze -n' }],
      ['prune', 'history_rewritten', { unless: '-n' }],
      ['gc', 'history_rewritten', { matching: /--prune=(now|all)/ }],
      ['config (set )?(core\\.(hookspath|sshcommand|fsmonitor)|credential\\.helper)(?= )', 'startup_written'],
      ['credential(-\\w+)? (fill|get)', 'secret_read'],
    ],
  },
  {
    names: 'hg svn jj',
    does: 'write',
    reads: 'status|st|log|diff|info|cat|blame|list|show',
    rules: [
      ['revert|purge', 'changes_discarded'],
      ['update|up', 'changes_discarded', { with: '-C --clean' }],
      ['strip', 'history_rewritten'],
      ['(rm|del|delete|remove)(?= \\S+://)', 'resources_deleted'],
    ],
  },
  { names: 'bfg git-filter-repo', rules: [['', 'history_rewritten']] },
  {
    names: 'gh glab',
    valued:
      '-R --repo -X --method -H --header -f -F --field --raw-field -t --title -b --body -q --jq --json --visibility',
    does: 'write',
    reads: '\\S+ (list|ls|view|status|diff|checks|watch)|search|status',
    rules: [
      ['api', 'resources_deleted', { matching: /(-X|--method)[ =]?DELETE\b|mutation.{0,200}\bdelete[A-Z]/i }],
      [
        'api(?= \\S*/(collaborators|memberships|keys|invitations|transfer))',
        'access_granted',
        { matching: /\b(PUT|POST|PATCH)\b| -[fF] /i },
      ],
      ['repo sync', 'force_push', { with: '--force' }],
      ['repo archive', 'service_stopped'],
      ['repo edit', 'made_public', { matching: /--visibility[ =]public/ }],
      ['repo edit', 'access_revoked', { with: '--visibility' }],
      ['repo create|gist create', 'made_public', { with: '--public' }],
      ['gist create', 'data_uploaded'],
      ['(ssh-key|gpg-key|repo deploy-key|deploy-key) add|repo transfer', 'access_granted'],
      ['secret set', 'secret_written'],
      ['auth token', 'secret_read'],
      ['auth status', 'secret_read', { with: '--show-token' }],
      ['workflow disable', 'protection_removed'],
      ['pr merge', 'protection_removed', { with: '--admin' }],
      ['(?!cache|alias|extension)\\S+ (deploy-key )?(delete|delete-asset|remove)', 'resources_deleted'],
    ],
  },
]
