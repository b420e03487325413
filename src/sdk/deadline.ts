/** Beyond this, a timer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

/**
 * Gives `work` a signal that ends with `outer` or after `ms`. At that time this throws what `late` makes, whether
 * or not `work` heeds its signal.
 */
export async function within<T>(
  ms: number,
  outer: AbortSignal | undefined,
  late: () => Error,
  work: (signal: AbortSignal) => T | PromiseLike<T>,
): Promise<T> {
  const controller = new AbortController()
  const follow = (): void => controller.abort(outer?.reason)
  let timer: ReturnType<typeof setTimeout> | undefined
  if (outer?.aborted) follow()
  outer?.addEventListener('abort', follow)
  try {
    return await new Promise<T>((resolve, reject) => {
      const end = (): void => {
        const error = late()
        reject(error)
        controller.abort(error)
      }
      timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS))
      Promise.resolve(work(controller.signal)).then(resolve, reject)
    })
  } finally {
    clearTimeout(timer)
    outer?.removeEventListener('abort', follow)
  }
}

/** Ends early when the signal does. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms)
    signal.addEventListener('abort', () => resolve(clearTimeout(timer)))
  })
}
