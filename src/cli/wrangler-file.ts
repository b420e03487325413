import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'smol-toml'
import { PACKAGE_ROOT } from './package-root.ts'

/** The parts of `wrangler.toml` that a local server and a deployment read. */
export interface WranglerFile {
  name: string
  main: string
  compatibility_date: string
  compatibility_flags: string[]
  build?: unknown
  routes?: unknown[]
  vars?: Record<string, string>
  services?: { binding: string; service: string }[]
  vpc_services?: { binding: string; service_id: string }[]
  secrets?: { required: string[] }
  durable_objects: { bindings: { name: string; class_name: string }[] }
  kv_namespaces: { binding: string; id?: string }[]
  r2_buckets: { binding: string; bucket_name: string; jurisdiction?: string }[]
  queues: {
    producers: { binding: string; queue: string }[]
    consumers: {
      queue: string
      max_batch_size: number
      max_batch_timeout: number
      max_retries?: number
      dead_letter_queue?: string
    }[]
  }
}

export function readWranglerFile(): WranglerFile {
  return parse(readFileSync(join(PACKAGE_ROOT, 'wrangler.toml'), 'utf8')) as unknown as WranglerFile
}
