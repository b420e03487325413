import { resolve } from 'node:path'
import { Connection } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { type Content, writeWhole } from '../files.ts'
import type { ConnectionOptions } from '../options.ts'
import { jsonLines, report, several } from '../terminal.ts'
import { withProgress } from './export-progress.ts'
import { wholeBundle } from './whole-bundle.ts'

export interface ExportOptions extends ConnectionOptions {
  keys?: string
  checkpoint?: string
  session?: string
  action?: string
  since?: string
  until?: string
  from?: number
  to?: number
  extends?: number
  quorum?: number
  details?: boolean
}

export async function exportEvidence(path: string, options: ExportOptions): Promise<void> {
  const { keys, checkpoint, session, action, from, to, since, until, details } = options
  const isSame = (one?: string, other?: string): boolean => Boolean(one && other && resolve(one) === resolve(other))
  if (isSame(keys, path)) throw new CommandFailure('--keys must name another file than the bundle.', EXIT_MISUSE)
  if (isSame(checkpoint, path) || isSame(checkpoint, keys)) {
    throw new CommandFailure('--checkpoint must name a file of its own.', EXIT_MISUSE)
  }
  const gateway = new Connection(options)
  const query = { session, action, from, to, since, until, details, extends: options.extends, quorum: options.quorum }
  let bytes = 0
  let start = Buffer.alloc(0)

  async function* bundle(): Content {
    for await (const chunk of withProgress(wholeBundle(gateway, query))) {
      bytes += chunk.length
      if (!start.includes('\n')) start = Buffer.concat([start, chunk])
      yield chunk
    }
  }

  // Read after the bundle, so that the keys include one that was rotated in meanwhile.
  async function* keySet(): Content {
    yield `${jsonLines(await gateway.send('GET', '/.well-known/jwks.json')).join('\n')}\n`
  }

  // The bundle's own, since one that was fetched apart could be newer than the bundle.
  async function* ownCheckpoint(): Content {
    yield JSON.parse(start.subarray(0, start.indexOf('\n')).toString()).checkpoint
  }

  const outputs: [string, Content][] = [[path, bundle()]]
  if (keys !== undefined) outputs.push([keys, keySet()])
  if (checkpoint !== undefined) outputs.push([checkpoint, ownCheckpoint()])
  // Details name people.
  await writeWhole(outputs, details ? 0o600 : 0o666)
  if (outputs.some(([output]) => output === '-')) return
  report(options, { file: path, bytes, keys, checkpoint }, [
    `Wrote ${path} (${several(bytes, 'byte')})${outputs
      .slice(1)
      .map(([other]) => ` and ${other}`)
      .join('')}.`,
    `Check it with: egret verify ${path} --keys ${keys ?? 'JWKS_FILE'}`,
  ])
}
