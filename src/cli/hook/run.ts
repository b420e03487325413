// `egret hook`: one event in, one answer out. Coding agents run a call whose hook fails or is slow, so whatever goes
// wrong here becomes a refusal, in time.
import { buffer } from 'node:stream/consumers'
import { SECOND } from '../../core/duration.ts'
import { writeJson } from '../../core/json/exact.ts'
import { parseExactly } from '../../core/json/parse-exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { Timeout } from '../../core/timeout.ts'
import { CallerGateway } from '../caller/gateway.ts'
import { tenantUrlOf } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { HANDLERS } from './events.ts'
import { type EventKind, type Product, type Protocol, protocolFor } from './protocols.ts'
import { OpenCalls, savedKey } from './storage.ts'

export interface HookOptions extends ConnectionOptions {
  for: Product
  wait: number
}

/** The exit code that every one of these agents takes as "do not run the call". */
const EXIT_BLOCK = 2
/** Beyond any wait for a person. `egret hook install` gives the agent a longer timeout than this. */
export const ANSWER_WITHIN_SECONDS = 25

async function readEvent(): Promise<[name: string, input: JsonObject]> {
  try {
    // The decoder drops the byte order mark that Windows shells add.
    const input = process.stdin.isTTY ? undefined : parseExactly(new TextDecoder().decode(await buffer(process.stdin)))
    if (isJsonObject(input) && typeof input.hook_event_name === 'string') return [input.hook_event_name, input]
  } catch {
    // Refused below, like any other input that is no event.
  }
  throw new CommandFailure('egret hook needs a JSON event with hook_event_name on standard input.', EXIT_BLOCK)
}

async function handle(
  input: JsonObject,
  protocol: Protocol,
  kind: EventKind,
  options: HookOptions,
): Promise<JsonObject> {
  const session = input.session_id ?? input.conversation_id
  if (typeof session !== 'string' || session === '') throw new Error('The event has no session_id.')
  const url = tenantUrlOf(options)?.href
  const apiKey = options.apiKey ?? (url && savedKey(url, options.for))
  const gateway = new CallerGateway({ url, apiKey }, session)
  const open = new OpenCalls(gateway.api.baseUrl, session)
  return (await HANDLERS[kind]({ input, protocol, gateway, open, waitMs: options.wait * SECOND })) ?? {}
}

export async function hook(options: HookOptions): Promise<void> {
  const [name, input] = await readEvent()
  const [protocol, kind] = protocolFor(name, options.for) ?? []
  if (!protocol || !kind) return console.log('{}')
  const late = (): Error => new Error('The gateway took too long.')
  const answer = await new Timeout((options.wait + ANSWER_WITHIN_SECONDS) * SECOND, late)
    .run(() => handle(input, protocol, kind, options))
    .catch(({ message }: Error) =>
      kind === 'call'
        ? protocol.refuse(`Egret did not run this call, because it could not be checked. ${message}`)
        : protocol.warn(`Egret could not record this. ${message}`),
    )
  console.log(writeJson({ ...protocol.proceed(kind), ...answer }))
}
