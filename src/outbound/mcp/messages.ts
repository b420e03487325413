import { createParser } from 'eventsource-parser'
import { type Reading, waitForRoom } from '../../platform/bounded-body.ts'
import { MemoryShare } from '../../platform/memory.ts'
import { answerTooLarge, readAnswer } from '../answer-body.ts'

/** Where a stream stood when it ended, so that it can be taken up again. */
export interface StreamPlace {
  lastEventId?: string
  retryMs?: number
  /** For the event with which the HTTP+SSE transport begins. */
  onEndpoint?(url: string): void
}

/**
 * Passes on each message's text as it arrives. Servers label plain JSON as an event stream, so the first
 * character decides which it is. `maxBytes` limits one message, not the stream.
 */
export async function readMessages(
  response: Response,
  maxBytes: number,
  place: StreamPlace,
  onMessage: (text: string) => void,
  reading?: Reading,
): Promise<void> {
  const share = new MemoryShare()
  let size = 0
  const events = createParser({
    onEvent: ({ id, event = 'message', data }) => {
      size = 0
      share.release()
      place.lastEventId = id ?? place.lastEventId
      if (event === 'message' && data !== '') onMessage(data)
      if (event === 'endpoint') place.onEndpoint?.(data)
    },
    onRetry: (retryMs) => {
      place.retryMs = retryMs
    },
  })
  const decoder = new TextDecoder()
  let isJson: boolean | undefined
  let json = ''
  let afterCr = false
  const read = (chunk: Uint8Array): void => {
    const decoded = decoder.decode(chunk, { stream: true })
    const text: string = isJson === undefined ? decoded.trimStart() : decoded
    if (text === '') return
    isJson ??= /^[{[]/.test(text)
    if (isJson) {
      json += text
    } else {
      // The parser would hold a last CR until it saw whether LF follows, and the server may be waiting for us.
      const rest = afterCr && text.startsWith('\n') ? text.slice(1) : text
      afterCr = text.endsWith('\r')
      events.feed(afterCr ? `${rest}\n` : rest)
    }
  }
  share.onEvicted = () => {
    json = ''
    events.reset()
  }
  try {
    // A body of known length is no stream, and costs less to read in one piece.
    if (response.headers.has('content-length')) read(await readAnswer(response, maxBytes, reading))
    else {
      for await (const chunk of response.body ?? []) {
        size += chunk.length
        if (size > maxBytes) throw answerTooLarge(maxBytes)
        if (!share.tryResize(size)) await waitForRoom(share, size, reading)
        read(chunk)
      }
    }
    share.checkKept()
  } finally {
    share.release()
  }
  if (isJson) onMessage(json)
  else events.feed('\n\n')
}
