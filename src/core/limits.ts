// Limits that more than one part of the gateway holds to. The others stand beside the code that enforces them.

export const MAX_ARGS_BYTES: number = 1024 * 1024
export const MAX_ARGS_DEPTH = 64
export const MAX_RESULT_BYTES: number = 8 * 1024 * 1024
export const MAX_RECORD_BYTES: number = 16 * 1024
export const MAX_WAIT_SECONDS = 25
/** How long an isolate may act on what it was told. It bounds how late a stop or a revocation takes hold. */
export const LEASE_MS = 5000
/** How long after a call ends it may be read back: 12 hours, well within the day that its result is kept. */
export const READ_BACK_WITHIN_MS: number = 12 * 60 * 60 * 1000
