// Package managers, frameworks, the administration of databases, and everyday programs.
import type { Program, Rule } from './program.ts'

/** The usual names of tasks that drop a database or tear down a deployment. */
const TASKS: Rule[] = [
  [
    '…(\\S+:)?(db|database|schema|ecto)[:._-](drop|reset|wipe|purge|truncate_all|schema:load|migrate:reset)(:all)?',
    'database_dropped',
  ],
  ['…((drop|reset)[-_:]?db|migrate:(fresh|reset|refresh))', 'database_dropped'],
  ['(run )?(destroy|nuke|teardown)([-:]\\S+)?$', 'resources_deleted'],
]

/** For a program that no table names: these subcommands mean the same everywhere. */
export const ANY_PROGRAM: Program = {
  names: '',
  rules: [
    ...TASKS,
    ['([a-z-]+ ){0,2}(delete|destroy|purge|wipe|drop|erase|nuke)([-_]all)?', 'resources_deleted'],
    ['', 'resources_deleted', { with: '--delete-all --destroy --purge --wipe --drop' }],
  ],
}

export const DEVELOPMENT: Program[] = [
  {
    names: 'npm pnpm yarn bun lerna changeset',
    valued: '--prefix -w --workspace --filter --registry --tag -C',
    reads: 'ls|list|view|info|outdated|why|search|whoami',
    connects: 'i|install|add',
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
    connects: '(pip )?install|add|download',
    rules: [
      ['(nuget |trunk )?push|(pub )?publish|upload|(clean )?deploy', 'package_published'],
      ['yank|unpublish|nuget delete', 'package_withdrawn'],
      ['owner', 'access_granted', { with: '-a --add' }],
      ['ef database drop', 'database_dropped'],
    ],
  },
  { names: 'make just task rake mix', dryRun: '-n', rules: TASKS },
  { names: 'rails artisan console', rules: TASKS.slice(0, 2) },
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
  { names: 'rabbitmqctl', rules: [['(force_)?reset|(purge|delete)_\\w+', 'rows_deleted']] },
  {
    names: 'kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh',
    rules: [['', 'rows_deleted', { with: '--delete' }]],
  },
  {
    names:
      'pytest unittest tox nox jest vitest mocha playwright rspec phpunit tsc eslint ruff mypy black prettier gcc cc clang javac cmake',
  },
  { names: 'mkdir touch patch unzip trash trash-put', does: 'write' },
  {
    names: `ls ll dir tree stat file wc du df free ps top uptime uname hostname whoami id groups date cal test [ true false :
      sleep wait exit return break continue shift unset read type hash man help info tldr apropos whatis whereis locate
      basename dirname realpath readlink seq expr bc yes md5sum sha1sum sha256sum sha512sum shasum cksum lsof lsblk blkid
      lscpu nproc netstat ss pgrep pstree who w last dmesg getent tput clear shopt ulimit umask jobs alias popd
      get-childitem get-item test-path write-host write-output`,
    does: 'read',
  },
]
