// The wrapped server's process, and the requests that the wrapper makes of it.
import type { ChildProcessByStdio } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import type { Readable, Writable } from 'node:stream'
import spawn from 'cross-spawn'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { INTERNAL_ERROR } from '../../core/mcp/answers.ts'
import { within } from '../../core/timeout.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { remark } from '../terminal.ts'
import { linesOf, type Outcome, parseLine, type Request, writeMessage } from './messages.ts'

type Process = ChildProcessByStdio<Writable, Readable, null>

/** A request got no answer, and may still have had its effect. */
export class Unanswered extends Error {
  readonly code: 'cancelled' | 'server_exited'

  constructor(code: Unanswered['code']) {
    super(code === 'cancelled' ? 'The client cancelled the request.' : 'The server exited before it answered.')
    this.code = code
  }
}

const GRACE_MS = 1000

export class Child {
  readonly #process: Process
  readonly #waiting = new Map<unknown, (answer: Outcome | Unanswered) => void>()
  readonly #idPrefix = `egret-${crypto.randomUUID().slice(0, 8)}-`
  readonly #exited: Promise<number>
  #sent = 0
  #hasEnded = false

  private constructor(process: Process) {
    this.#process = process
    this.#exited = new Promise((done) => {
      process.once('exit', (code, signal) => done(signal ? 128 + constants.signals[signal] : (code ?? 1)))
    })
    // A write to a server that has just exited fails, and its exit says the rest.
    process.stdin.on('error', () => undefined)
  }

  static async start(command: string, args: string[]): Promise<Child> {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^EGRET_/i.test(name)))
    const started = spawn(command, args, { env, stdio: ['pipe', 'pipe', 'inherit'], windowsHide: true }) as Process
    await once(started, 'spawn').catch(({ code }: NodeJS.ErrnoException) => {
      const remedy = code === 'ENOENT' ? " A desktop client may not have your shell's PATH: give the full path." : ''
      throw new CommandFailure(`${command} could not be started (${code}).${remedy}`, EXIT_MISUSE)
    })
    return new Child(started)
  }

  get hasEnded(): boolean {
    return this.#hasEnded
  }

  /** Hands on all but the answers to our own requests, until the server exits. Gives its exit code. */
  async run(onMessage: (message: JsonObject) => void): Promise<number> {
    const reading = this.#read(onMessage).catch((error: Error) => remark(`egret: ${error.message}`))
    void reading.then(() => this.stop())
    const code = await this.#exited
    // A process that the server started may keep its output open.
    await within(GRACE_MS, reading)
    this.#hasEnded = true
    for (const settle of this.#waiting.values()) settle(new Unanswered('server_exited'))
    return code
  }

  send(message: JsonObject): void {
    writeMessage(this.#process.stdin, message)
  }

  request({ method, params }: Request, signal?: AbortSignal): Promise<Outcome> {
    if (this.#hasEnded || signal?.aborted) {
      return Promise.reject(new Unanswered(this.#hasEnded ? 'server_exited' : 'cancelled'))
    }
    const id = this.#idPrefix + this.#sent++
    return new Promise((resolve, reject) => {
      const settle = (answer: Outcome | Unanswered): void => {
        this.#waiting.delete(id)
        signal?.removeEventListener('abort', cancel)
        if (answer instanceof Unanswered) reject(answer)
        else resolve(answer)
      }
      const cancel = (): void => {
        this.send({ method: 'notifications/cancelled', params: { requestId: id } })
        settle(new Unanswered('cancelled'))
      }
      this.#waiting.set(id, settle)
      signal?.addEventListener('abort', cancel)
      this.send({ id, method, params })
    })
  }

  /** As MCP's stdio transport has it: close the input, then ask, then insist. */
  async stop(): Promise<void> {
    this.#process.stdin.end()
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if ((await within(GRACE_MS, this.#exited)) !== undefined) return
      this.#process.kill(signal)
    }
  }

  async #read(onMessage: (message: JsonObject) => void): Promise<void> {
    for await (const line of linesOf(this.#process.stdout, 'server')) {
      const message = parseLine(line, 'server')
      // Servers print banners and logs here by mistake.
      if (!isJsonObject(message) || message.jsonrpc !== '2.0') remark(line)
      else if ('method' in message || !this.#waiting.has(message.id)) onMessage(message)
      else this.#waiting.get(message.id)?.(outcomeOf(message))
    }
  }
}

function outcomeOf({ result, error }: JsonObject): Outcome {
  if (isJsonObject(error)) return { error }
  if (isJsonObject(result)) return { result }
  return { error: { code: INTERNAL_ERROR, message: 'The server answered with neither a result nor an error.' } }
}
