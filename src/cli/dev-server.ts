import { createRequire } from 'node:module'
import { join } from 'node:path'
import type { Miniflare, V4WorkerOptions } from 'miniflare'
import { bucketBinding, JURISDICTIONS } from '../core/jurisdiction.ts'
import { toolFolder } from './cloudflare-tools.ts'
import { PACKAGE_ROOT } from './package-root.ts'
import { readWranglerFile } from './wrangler-file.ts'

export interface DevServerOptions {
  /** 0 takes any free port. */
  port: number
  /** Where state is kept. Without it, state ends with the server. */
  stateDir?: string
  /** The Worker's secrets and variables. */
  vars: Record<string, string>
  onLog(line: string): void
  /** Changes the Worker's script or bindings before it starts. */
  adjust?(worker: V4WorkerOptions): V4WorkerOptions
}

export interface DevServer {
  url: string
  miniflare: Miniflare
  close(): Promise<void>
}

/** Serves the built Worker in workerd on 127.0.0.1, with the bindings that `wrangler.toml` declares. */
export async function startDevServer(options: DevServerOptions): Promise<DevServer> {
  const runtime: typeof import('miniflare') = createRequire(import.meta.url)(await toolFolder('miniflare'))
  const worker = workerOptions(options.vars)
  const miniflare = new runtime.Miniflare(
    runtime.convertV4MiniflareOptions({
      host: '127.0.0.1',
      port: options.port,
      cf: false,
      resourcePersistencePath: options.stateDir,
      handleStructuredLogs: ({ message }) => options.onLog(message),
      workers: [options.adjust?.(worker) ?? worker],
    }),
  )
  try {
    return { url: (await miniflare.ready).origin, miniflare, close: () => miniflare.dispose() }
  } catch (error) {
    await miniflare.dispose().catch(() => undefined)
    throw error
  }
}

function workerOptions(vars: Record<string, string>): V4WorkerOptions {
  const file = readWranglerFile()
  return {
    name: file.name,
    modules: [{ type: 'ESModule', path: join(PACKAGE_ROOT, file.main) }],
    modulesRoot: PACKAGE_ROOT,
    compatibilityDate: file.compatibility_date,
    compatibilityFlags: file.compatibility_flags,
    bindings: vars,
    durableObjects: Object.fromEntries(
      file.durable_objects.bindings.map(({ name, class_name }) => [name, { className: class_name, useSQLite: true }]),
    ),
    kvNamespaces: file.kv_namespaces.map(({ binding }) => binding),
    r2Buckets: [...file.r2_buckets.map(({ binding }) => binding), ...JURISDICTIONS.map(bucketBinding)],
    queueProducers: Object.fromEntries(file.queues.producers.map(({ binding, queue }) => [binding, queue])),
    queueConsumers: Object.fromEntries(
      file.queues.consumers.map((consumer) => [
        consumer.queue,
        {
          maxBatchSize: consumer.max_batch_size,
          maxBatchTimeout: consumer.max_batch_timeout,
          maxRetries: consumer.max_retries,
          deadLetterQueue: consumer.dead_letter_queue,
        },
      ]),
    ),
  }
}
