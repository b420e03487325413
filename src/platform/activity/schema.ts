import { APPROVALS_MIGRATION } from './approvals.ts'
import { APPROVERS_TABLE } from './approvers.ts'
import { ENDPOINTS_TABLE } from './delivery-health.ts'
import { ERASURES_TABLE } from './principals.ts'
import { BLOCKS_MIGRATION } from './search.ts'
import { SLACK_MESSAGES_TABLE } from './slack-messages.ts'

const RELEASE_1 = `
  CREATE TABLE actions (
    created_at TEXT, id TEXT, locator TEXT, agent TEXT, tool TEXT, verdict TEXT, effect TEXT, rule TEXT, status TEXT,
    version INTEGER, PRIMARY KEY (created_at, id)
  ) WITHOUT ROWID;
  CREATE INDEX pending ON actions (created_at, id) WHERE status = 'pending_approval';
  CREATE TABLE principals (
    principal TEXT, locator TEXT, first_id TEXT, PRIMARY KEY (principal, locator)
  ) WITHOUT ROWID;
  CREATE TABLE backlog (
    destination TEXT, chain TEXT, since INTEGER NOT NULL, stale_at INTEGER NOT NULL, PRIMARY KEY (destination, chain)
  ) WITHOUT ROWID;
  CREATE TABLE dead_letters (destination TEXT PRIMARY KEY, count INTEGER NOT NULL, last_at INTEGER NOT NULL);`

export const ACTIVITY_MIGRATIONS: readonly string[] = [
  RELEASE_1,
  ERASURES_TABLE + ENDPOINTS_TABLE + APPROVALS_MIGRATION + BLOCKS_MIGRATION,
  SLACK_MESSAGES_TABLE,
  APPROVERS_TABLE,
]
