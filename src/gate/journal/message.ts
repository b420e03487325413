import type { ChainName } from './chain.ts'
import type { Commit } from './store.ts'

/** The destination of every record. Any other destination gets only the notices addressed to it. */
export const LOG = 'log'
/** The search index and the deeds. They get the log's notices with it, and are a destination only while behind it. */
export const INDEX = 'index'

/** A queue message: what a chain's positions [from, to) hold for one destination. */
export interface OutboxMessage<Notice = unknown> extends ChainName {
  v: 1
  destination: string
  from: number
  to: number
  /** Bodies as RFC 8785 text. Empty except for the log. */
  records: string[]
  /** Each with the position of its commit. */
  notices: { position: number; notice: Notice }[]
}

/** A consumer's word that its destination holds [from, to), and whether it failed on what comes next. */
export interface Confirmation {
  destination: string
  from: number
  to: number
  failed?: boolean
  /** After a failure: the destination asked for no new attempt before this time. */
  retryAt?: number
  /** From the log: it holds these records, but the index may lack their notices. */
  indexBehind?: boolean
}

/** With one more commit and JSON's escapes, still under a message's 128 KB. */
const MAX_MESSAGE_CHARS = 64_000
/** Other destinations take their notices one request at a time. */
const MAX_OUTBOUND_NOTICES = 50

/** Packs as many of `commits` as one message holds. */
export function packMessage(
  name: ChainName,
  destination: string,
  from: number,
  commits: readonly Commit[],
): OutboxMessage {
  const message: OutboxMessage = { v: 1, ...name, destination, from, to: from, records: [], notices: [] }
  const isBatched = destination === LOG || destination === INDEX
  let chars = 0
  for (const commit of commits) {
    const notices = commit.notices[isBatched ? LOG : destination] ?? []
    const records = destination === LOG ? commit.bodies.slice(message.to - commit.position) : []
    message.records.push(...records)
    message.notices.push(...notices.map((notice) => ({ position: commit.position, notice })))
    message.to = commit.position + commit.bodies.length
    chars += records.reduce((sum, text) => sum + text.length, JSON.stringify(notices).length)
    if (chars > MAX_MESSAGE_CHARS || (!isBatched && message.notices.length >= MAX_OUTBOUND_NOTICES)) break
  }
  return message
}
