// Package managers, frameworks, the administration of databases, and everyday programs.
import type { Program, Rule } from './program.ts'

/** The usual names of tasks that drop a database. */
const DATABASE_TASKS: Rule[] = [
  [
    '…(\\S+:)?(db|database|schema|ecto)[:._ -](drop|reset|wipe|purge|truncate_all|schema:load|migrate:reset)(:all)?',
    'database_dropped',
  ],
  ['…((drop|reset)[-_:]?db|(db:)?migrate:(fresh|reset|refresh|undo:all))', 'database_dropped'],
  ['migrat\\w+:(rollback|down)', 'database_dropped', { with: '--all' }],
]

const TASKS: Rule[] = [...DATABASE_TASKS, ['(run )?(destroy|nuke|teardown)([-:]\\S+)?$', 'resources_deleted']]

/** The options with which a program is told not to ask first, or to take everything. */
const INSISTS = '-f --force -y --yes -r -R --recursive -a --all'

/** For a program that no table names: these subcommands mean the same everywhere. */
export const ANY_PROGRAM: Program = {
  names: '',
  rules: [
    ...TASKS,
    [
      '([a-z-]+ ){0,3}([a-z]+[-:])?(delete|destroy|purge|wipe|drop|erase|nuke|obliterate|terminate|decommission|truncate)([-_][a-z]+)?',
      'resources_deleted',
    ],
    ['([a-z-]+ ){0,3}(rm|remove|prune|reset|clear|flush|gc)', 'resources_deleted', { with: INSISTS }],
    ['([a-z-]+ ){0,2}revoke', 'access_revoked'],
    ['', 'resources_deleted', { with: '--delete --delete-all --destroy --purge --wipe --drop' }],
    ['', 'forced', { matching: /--(yes-i-|i-know-what|i-am-sure|(accept|allow)-data-loss|skip-?trash)|-skipTrash/ }],
  ],
}

/** The operands of a test runner or a search are names to look for, and no subcommands. */
export const TAKES_NAMES: RegExp = /test|spec|grep|select|search|find|lint|check/

/** A program or a cmdlet whose own name says that it destroys: `Remove-AzVM`, `drop_tables.sh`. */
export const DESTROYING_NAME: RegExp =
  /^remove-(?!module|variable|job|alias|psdrive|pssession)|^clear-(content|eventlog|recyclebin)|(^|[-_])(delete|destroy|purge|wipe|drop|nuke)([-_.]|$)/

export const DEVELOPMENT: Program[] = [
  {
    names: 'npm pnpm yarn bun lerna changeset',
    valued: '--prefix -w --workspace --filter --registry --tag -C',
    reads: 'ls|list|view|info|outdated|why|search|whoami',
    connects: 'i|install|add|(config )?set',
    rules: [
      ['(npm )?publish', 'package_published'],
      ['unpublish|deprecate|dist-tag rm', 'package_withdrawn'],
      ['owner add|access (grant|set|public)|token create|team add', 'access_granted'],
      ['owner (rm|remove)|token revoke', 'access_revoked'],
      ...TASKS,
    ],
  },
  {
    names:
      'pip uv poetry pdm hatch flit twine cargo gem nuget dotnet mvn mvnw gradle gradlew pod dart flutter vsce deno jsr go conda brew composer',
    reads: 'list|show|freeze|search|info|tree|version',
    connects: '(pip )?install|add|download|config set',
    rules: [
      ['(nuget |trunk )?push|(pub )?publish|upload|(clean )?deploy', 'package_published'],
      ['yank|unpublish|nuget delete', 'package_withdrawn'],
      ['owner', 'access_granted', { with: '-a --add' }],
      ['ef database drop', 'database_dropped'],
      ['env remove', 'files_deleted'],
      ['uninstall|remove', 'forced', { with: '--force --zap --all' }],
    ],
  },
  { names: 'make just task rake mix', dryRun: '-n', rules: TASKS },
  { names: 'rails artisan console', rules: DATABASE_TASKS },
  {
    names: 'manage.py django-admin django',
    rules: [
      ['flush|reset_db|migrate \\S+ zero', 'database_dropped'],
      ['createsuperuser', 'access_granted'],
      ['changepassword', 'password_changed'],
    ],
  },
  {
    names: 'prisma drizzle-kit',
    rules: [
      ['migrate reset', 'database_dropped'],
      ['(db )?push', 'database_dropped', { with: '--force-reset --accept-data-loss --force' }],
    ],
  },
  {
    names: 'flyway liquibase alembic dbmate goose',
    rules: [['clean|drop-?all|drop|reset|downgrade base', 'database_dropped']],
  },
  { names: 'dropdb pg_dropcluster pg_resetwal', valued: '-h -p -U', rules: [['', 'database_dropped']] },
  { names: 'dropuser', rules: [['', 'access_revoked']] },
  { names: 'createuser', rules: [['', 'access_granted']] },
  { names: 'pg_restore mongorestore mongoimport', rules: [['', 'rows_overwritten', { with: '-c --clean --drop' }]] },
  {
    names: 'mysqladmin mariadb-admin',
    valued: '-u -h',
    rules: [
      ['drop', 'database_dropped'],
      ['shutdown', 'service_stopped'],
      ['password', 'password_changed'],
    ],
  },
  {
    names: 'etcdctl',
    rules: [
      ['del', 'rows_deleted'],
      ['member remove', 'resources_deleted'],
    ],
  },
  { names: 'dbt', rules: [['run|build|seed', 'rows_overwritten', { with: '--full-refresh' }]] },
  { names: 'rabbitmqctl', rules: [['(force_)?reset|(purge|delete)_\\w+', 'rows_deleted']] },
  {
    names: 'kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh',
    rules: [['', 'rows_deleted', { with: '--delete' }]],
  },
  {
    names:
      'pytest unittest tox nox jest vitest mocha playwright rspec phpunit tsc eslint ruff mypy black prettier gcc cc clang javac cmake',
  },
  { names: 'touch patch unzip trash trash-put', does: 'write' },
  {
    names: `ls ll dir tree stat file wc du df free ps top uptime uname hostname whoami id groups date cal test [ true false :
      sleep wait exit return break continue shift unset read type hash man help info tldr apropos whatis whereis locate
      basename dirname realpath readlink seq expr bc yes md5sum sha1sum sha256sum sha512sum shasum cksum lsof lsblk blkid
      lscpu nproc netstat ss pgrep pstree who w last dmesg getent tput clear shopt ulimit umask jobs alias popd
      get-childitem get-item test-path write-host write-output`,
    does: 'read',
  },
]
