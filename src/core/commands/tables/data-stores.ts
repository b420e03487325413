// The commands of stores that do not speak SQL.
import type { Cause } from '../causes.ts'

interface DataStore {
  reads: RegExp
  rules: [RegExp, Cause][]
}

export const DATA_STORE_RULES: Record<'redis' | 'mongo', DataStore> = {
  redis: {
    reads:
      /^(get|mget|hget(all)?|keys|scan|info|ping|ttl|type|exists|dbsize|lrange|llen|smembers|zrange|config get)\b.*$/i,
    rules: [
      [/^[ \t]*(flushall|flushdb)\b|^(del|unlink) .*(\{\}|\$\(|\*)|^eval .*\b(flush|del)/im, 'rows_deleted'],
      [/^[ \t]*(shutdown|debug (segfault|sleep)|cluster reset)\b/im, 'service_stopped'],
      [/^[ \t]*(acl setuser|config set requirepass)\b/im, 'access_granted'],
      [/^[ \t]*(config set|slaveof|replicaof|module load)\b/im, 'system_changed'],
    ],
  },
  mongo: {
    reads: /^(show \w+|db(\.\w+)?\.(find|findOne|count|countDocuments|stats|getCollectionNames)\([^()]*\))$/,
    rules: [
      [/\.(dropDatabase|drop)\s*\(/, 'database_dropped'],
      [/\.(deleteMany|remove)\s*\(\s*(\{\s*\}|\))/, 'rows_deleted'],
      [/\.updateMany\s*\(\s*\{\s*\}/, 'rows_overwritten'],
      [/\.(createUser|updateUser|grantRolesToUser|changeUserPassword)\s*\(/, 'access_granted'],
      [/\.(dropUser|dropAllUsers|dropRole)\s*\(/, 'access_revoked'],
      [/\.shutdownServer\s*\(/, 'service_stopped'],
    ],
  },
}
