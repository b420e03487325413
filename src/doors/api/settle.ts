import { FLUSH_DELAY_MS } from '../../gate/journal/journal.ts'

/** The evidence queue's `max_batch_timeout` in `wrangler.toml`. */
const BATCH_WAIT_MS = 1000
/** How long a call that was just answered takes to reach the log when the queue is well. */
export const SETTLE_MS = FLUSH_DELAY_MS + BATCH_WAIT_MS + 200
