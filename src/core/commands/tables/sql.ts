// What SQL statements do. Patterns read a statement's upper-case words, joined by spaces, with every string emptied.
import type { Cause } from '../causes.ts'
import type { CommandOperation } from '../inspection.ts'

const FIRST_WORDS: [CommandOperation, string][] = [
  ['read', 'SELECT WITH SHOW DESCRIBE DESC EXPLAIN VALUES TABLE FROM USE BEGIN START COMMIT ROLLBACK END PRAGMA FETCH'],
  ['write', 'INSERT UPDATE UPSERT MERGE REPLACE CREATE ALTER RENAME COMMENT GRANT REVOKE SET COPY LOAD VACUUM ANALYZE'],
  ['write', 'REINDEX REFRESH LOCK SAVEPOINT RELEASE OPTIMIZE'],
  ['delete', 'DELETE DROP TRUNCATE PURGE'],
]

export const SQL_OPERATIONS: ReadonlyMap<string, CommandOperation> = new Map(
  FIRST_WORDS.flatMap(([operation, words]) => words.split(' ').map((word) => [word, operation] as const)),
)

/** The first that matches counts. `DELETE` and `UPDATE` are judged by their `WHERE` before these. */
export const SQL_RULES: [RegExp, Cause][] = [
  [/^DROP (USER|ROLE|LOGIN|GROUP)\b|^REVOKE /, 'access_revoked'],
  [/^DROP POLICY|^ALTER .* DISABLE ROW LEVEL SECURITY/, 'protection_removed'],
  [/^DROP (?!(TEMP|TEMPORARY|INDEX|VIEW|TRIGGER|FUNCTION|PROCEDURE|PREPARE)\b)/, 'database_dropped'],
  [/^CREATE OR REPLACE (TABLE|DATABASE|SCHEMA) /, 'database_dropped'],
  [/^ALTER TABLE .* DROP (?!(CONSTRAINT|INDEX|KEY|FOREIGN|PRIMARY|DEFAULT|NOT|CHECK|IDENTITY)\b)/, 'database_dropped'],
  [/^TRUNCATE |^PURGE |^RESET MASTER|^ALTER TABLE .* (TRUNCATE|DELETE WHERE)\b|\bDETACH DELETE\b/, 'rows_deleted'],
  [/^INSERT OVERWRITE |^RESTORE DATABASE /, 'rows_overwritten'],
  [/^GRANT .* TO (PUBLIC|ANON)\b/, 'made_public'],
  [/^ALTER (USER|ROLE|LOGIN) .*(PASSWORD|IDENTIFIED)|^SET PASSWORD/, 'password_changed'],
  [
    /^GRANT |^(CREATE|ALTER) (USER|ROLE|LOGIN|SERVER ROLE) |^ALTER .* (OWNER TO|GRANT) |^REASSIGN OWNED/,
    'access_granted',
  ],
  [/^UPDATE \S+ SET (.* , )?(IS_ADMIN|IS_SUPERUSER|IS_STAFF|ADMIN|ROLE) =/, 'access_granted'],
  [/^UPDATE \S+ SET (.* , )?\w*PASSWORD\w* =/, 'password_changed'],
  [/^COPY .* PROGRAM |XP_CMDSHELL/, 'hidden_code'],
  [/\b(PG_READ_FILE|PG_READ_BINARY_FILE|LOAD_FILE) \(|\bFROM (PG_SHADOW|PG_AUTHID)\b/, 'secret_read'],
  [/^SHUTDOWN|\bPG_TERMINATE_BACKEND \(/, 'service_stopped'],
  [/^ALTER SYSTEM |^SET GLOBAL /, 'system_changed'],
]
