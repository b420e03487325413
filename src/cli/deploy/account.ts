// What a Cloudflare account already holds. An answer that is neither a clear yes nor a clear no stops the deployment.
import * as z from 'zod'
import { CommandFailure } from '../failure.ts'
import type { Ran, Wrangler } from './wrangler.ts'

const secretList = z.array(z.object({ name: z.string() }))
const namespaceList = z.array(z.object({ id: z.string(), title: z.string() }))

function failure(what: string, { stdout, stderr }: Ran): CommandFailure {
  return new CommandFailure(`${what}, so nothing was deployed. Wrangler said:\n\n${`${stdout}\n${stderr}`.trim()}`)
}

/** Wrangler may print notices around its JSON, whose brackets stand on lines of their own. */
function listIn<Item>(ran: Ran, schema: z.ZodType<Item[]>, what: string): Item[] {
  try {
    return schema.parse(JSON.parse((ran.ok && /^\[\]$|^\[$.*^\]$/ms.exec(ran.stdout)?.[0]) || ''))
  } catch {
    throw failure(what, ran)
  }
}

export async function secretNames(wrangler: Wrangler, worker: string): Promise<string[]> {
  const ran = await wrangler(['secret', 'list', '--format', 'json'])
  if (!ran.ok && ran.stderr.includes(`Worker "${worker}" not found.`)) return []
  return listIn(ran, secretList, `It is not known whether ${worker} has its secrets`).map(({ name }) => name)
}

/** Says whether it had to be created. */
export async function ensureQueue(wrangler: Wrangler, queue: string): Promise<boolean> {
  const found = await wrangler(['queues', 'info', queue])
  if (found.ok) return false
  if (!found.stderr.includes(`Queue "${queue}" does not exist.`)) {
    throw failure(`It is not known whether the queue ${queue} exists`, found)
  }
  const created = await wrangler(['queues', 'create', queue])
  if (!created.ok) throw failure(`The queue ${queue} could not be created`, created)
  return true
}

/** Each KV namespace's id, by its title. */
export async function namespaceIds(wrangler: Wrangler): Promise<Map<string, string>> {
  const listed = listIn(await wrangler(['kv', 'namespace', 'list']), namespaceList, 'KV could not be listed')
  return new Map(listed.map(({ title, id }) => [title, id]))
}
