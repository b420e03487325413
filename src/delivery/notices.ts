import { SECOND } from '../core/duration.ts'
import type { Confirmation, OutboxMessage } from '../gate/journal/message.ts'

/** Well within the minute after which a chain sends its message again. */
const TIME_PER_MESSAGE_MS = 30 * SECOND

/** Hands over a message's notices in order, up to the first that `deliver` fails on, and says how far that was. */
export async function deliverNotices<Notice>(
  { destination, from, to, notices }: OutboxMessage<Notice>,
  deliver: (notice: Notice) => Promise<void>,
  now: () => number,
): Promise<Confirmation> {
  const stopAt = now() + TIME_PER_MESSAGE_MS
  for (const { position, notice } of notices) {
    try {
      if (position > from && now() >= stopAt) return { destination, from, to: position }
      await deliver(notice)
    } catch {
      return { destination, from, to: position, failed: true }
    }
  }
  return { destination, from, to }
}
