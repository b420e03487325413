// Takes messages into their tenants' logs, and tells each chain how far it has got.
import type { ChainName } from '../gate/journal/chain.ts'
import { type Confirmation, LOG, type OutboxMessage } from '../gate/journal/message.ts'
import type { IndexEntry } from '../gate/ports.ts'
import type { ChainProgress } from '../ledger/ledger.ts'
import type { ChainRange } from '../ledger/sequence.ts'

export interface LogPorts {
  append(tenant: string, ranges: ChainRange[]): Promise<ChainProgress[]>
  /** Brings what is derived from the log up to date. If it fails, each chain sends it the entries by itself. */
  follow(tenant: string, entries: IndexEntry[]): Promise<void>
  confirm(name: ChainName, confirmation: Confirmation): Promise<void>
}

/**
 * Delivers one tenant's messages, and returns those that came ahead of their turn. A failure of the log leaves
 * the chains unconfirmed, so they send again.
 */
export async function deliverToLog(
  ports: LogPorts,
  tenant: string,
  messages: readonly OutboxMessage<IndexEntry>[],
): Promise<OutboxMessage[]> {
  const ranges = messages.map(({ chain, from, records }) => ({ chain, from, records }))
  const progress = new Map((await ports.append(tenant, ranges)).map((answer) => [answer.chain, answer]))

  const isLogged = ({ chain, to }: OutboxMessage): boolean =>
    !progress.get(chain)?.fork && to <= (progress.get(chain)?.next ?? 0)
  const logged = messages.filter(isLogged)
  const entries = logged.flatMap(({ notices }) => notices.map(({ notice }) => notice))
  const indexBehind =
    entries.length > 0 &&
    (await ports.follow(tenant, entries).then(
      () => false,
      () => true,
    ))

  // Only what these messages carried is confirmed, though the log may hold more. A chain that misses this sends again.
  const confirmations = Array.from(
    Map.groupBy(logged, ({ chain }) => chain),
    async ([chain, own]) => {
      for (const span of spansOf(own))
        await ports.confirm({ tenant, chain }, { destination: LOG, ...span, indexBehind })
    },
  )
  await Promise.allSettled(confirmations)
  return messages.filter((message) => !isLogged(message) && !progress.get(message.chain)?.fork)
}

/** The unbroken runs of positions that the messages cover, in order. */
function spansOf(messages: readonly OutboxMessage[]): { from: number; to: number }[] {
  const spans: { from: number; to: number }[] = []
  for (const { from, to } of messages.toSorted((a, b) => a.from - b.from)) {
    const last = spans.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else spans.push({ from, to })
  }
  return spans
}
