import { randomBytes } from 'node:crypto'
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Jurisdiction } from '../../core/jurisdiction.ts'
import { CommandFailure } from '../failure.ts'
import { createFile, tidying } from '../files.ts'
import { PACKAGE_ROOT } from '../package-root.ts'
import { requireRecentNode } from '../runtime.ts'
import { readText } from '../source-file.ts'
import { type Output, remark, report } from '../terminal.ts'
import { readWranglerFile, type WranglerFile } from '../wrangler-file.ts'
import { ensureQueue, namespaceIds, secretNames } from './account.ts'
import { type BindingOptions, bindingSettings } from './bindings.ts'
import { bucketIn, earlierBuckets } from './jurisdictions.ts'
import { offerDoctor } from './offer.ts'
import { runWrangler, type Wrangler } from './wrangler.ts'

export interface DeployOptions extends Output, BindingOptions {
  name?: string
  domain?: string
  keyring?: string
  jurisdiction?: Jurisdiction[]
  dryRun?: boolean
}

interface Upload {
  version_id: string
  targets?: string[]
}

const SECRETS = ['EGRET_KEYRING', 'EGRET_OPERATOR_KEY'] as const
type Secrets = Partial<Record<(typeof SECRETS)[number], string>>

const PAID_PLAN = 'The account needs the Workers Paid plan. On the free plan, calls fail once they pass its limits.'

const KEYRING = /^([\w.-]{1,64}:[\w+/-]{42}[AEIMQUYcgkosw048]=?([\s,]+|$))+$/
const MAX_KEYRING_BYTES = 4096

/** The package's `wrangler.toml` under another name, made to work from any folder. */
function settingsFor({ name, domain, jurisdiction = [], ...bindings }: DeployOptions): WranglerFile {
  const { build: _, ...file } = readWranglerFile()
  const renamed = (resource: string): string =>
    name && resource.startsWith(`${file.name}-`) ? name + resource.slice(file.name.length) : resource
  return {
    ...file,
    ...bindingSettings(bindings, file),
    name: name ?? file.name,
    main: join(PACKAGE_ROOT, file.main),
    // Cloudflare then refuses a version that would lack either.
    secrets: { required: [...SECRETS] },
    routes: domain ? [{ pattern: domain, custom_domain: true }] : file.routes,
    r2_buckets: [
      ...file.r2_buckets.map((bucket) => ({ ...bucket, bucket_name: renamed(bucket.bucket_name) })),
      ...Array.from(new Set(jurisdiction), (where) => bucketIn(where, name ?? file.name)),
    ],
    queues: {
      producers: file.queues.producers.map((producer) => ({ ...producer, queue: renamed(producer.queue) })),
      consumers: file.queues.consumers.map((consumer) => ({
        ...consumer,
        queue: renamed(consumer.queue),
        dead_letter_queue: consumer.dead_letter_queue && renamed(consumer.dead_letter_queue),
      })),
    },
  }
}

/** Cloudflare never gives a secret back, so the keyring is on disk before it is anywhere else. */
function keptKeyring(path: string): string {
  if (!existsSync(path)) {
    createFile(path, `${randomBytes(4).toString('hex')}:${randomBytes(32).toString('base64url')}\n`, { mode: 0o600 })
  }
  const keyring = readText(path, MAX_KEYRING_BYTES).trim()
  if (KEYRING.test(keyring)) return keyring
  throw new CommandFailure(`${path}: is not a keyring, which is an id, a colon and 32 bytes in base64url.`)
}

/** `wrangler deploy` creates the bucket and the namespace itself, but would fail on a namespace that it made before. */
async function prepareStorage(wrangler: Wrangler, settings: WranglerFile): Promise<void> {
  for (const { queue } of settings.queues.consumers) {
    remark((await ensureQueue(wrangler, queue)) ? `Created the queue ${queue}.` : `The queue ${queue} exists.`)
  }
  settings.r2_buckets.push(...(await earlierBuckets(wrangler, settings)))
  const ids = await namespaceIds(wrangler)
  for (const namespace of settings.kv_namespaces) {
    namespace.id ??= ids.get(`${settings.name}-${namespace.binding.toLowerCase().replaceAll('_', '-')}`)
  }
}

/** Undefined where the user declined one of wrangler's questions, after which it still exits 0. */
function uploadIn(reportFile: string): Upload | undefined {
  const lines = existsSync(reportFile) ? readFileSync(reportFile, 'utf8').trim().split('\n') : []
  return lines.map((line) => JSON.parse(line)).find((entry) => entry.type === 'deploy' && entry.version_id)
}

function urlOf(options: DeployOptions, upload?: Upload): string | undefined {
  // A custom domain is reported as its host and a remark.
  const target = options.domain ?? upload?.targets?.find((one) => one.startsWith('https://'))?.slice('https://'.length)
  return upload && target && `https://${target}`
}

function announce(options: DeployOptions, name: string, secrets: Secrets, keyring: string, upload?: Upload): void {
  const url = urlOf(options, upload)
  const operatorKey = secrets.EGRET_OPERATOR_KEY
  const keyringFile = secrets.EGRET_KEYRING && keyring
  const result = { deployed: upload !== undefined, name, url, version_id: upload?.version_id }
  report(options, { ...result, operator_key: operatorKey, keyring_file: keyringFile }, [
    ...(upload ? [`Deployed ${name}${url ? ` at ${url}` : ''}, as version ${upload.version_id}.`] : []),
    ...(operatorKey ? ['', 'The operator key, which is shown only this once:', '', `  ${operatorKey}`] : []),
    ...(keyringFile ? ['', `The keyring is in ${keyringFile}. Move it to your secret store: rotation needs it.`] : []),
  ])
}

async function deployFrom(folder: string, options: DeployOptions, run: Wrangler): Promise<void> {
  const settings = settingsFor(options)
  const { name } = settings
  const inFolder = (file: string, value: unknown): string => {
    writeFileSync(join(folder, file), JSON.stringify(value), { mode: 0o600 })
    return join(folder, file)
  }
  const wrangler: Wrangler = (args, reportTo) =>
    run([...args, '--config', inFolder('wrangler.json', settings)], reportTo)
  const reportFile = join(folder, 'report.jsonl')
  const upload = async (secrets: Secrets, ...flags: string[]): Promise<boolean> => {
    if (Object.keys(secrets).length > 0) flags.push('--secrets-file', inFolder('secrets.json', secrets))
    return (await wrangler(['deploy', ...flags], reportFile)).ok
  }

  if (options.dryRun) {
    const placeholders = Object.fromEntries(SECRETS.map((secret) => [secret, 'dry-run']))
    if (!(await upload(placeholders, '--dry-run'))) throw new CommandFailure('Wrangler refused the deployment.')
    const queues = settings.queues.consumers.map(({ queue }) => queue)
    return report(options, { deployed: false, name, queues }, [
      `Nothing was deployed (--dry-run). A deployment of ${name} creates whichever of these are missing:`,
      `  Queues   ${queues.join(', ')}`,
      `  KV       ${settings.kv_namespaces.map(({ binding }) => binding).join(', ')}`,
      `  Bucket   ${settings.r2_buckets.map(({ bucket_name }) => bucket_name).join(', ')}`,
      `  Secrets  ${SECRETS.join(', ')}`,
      PAID_PLAN,
    ])
  }

  remark(PAID_PLAN)
  const present = await secretNames(wrangler, name)
  await prepareStorage(wrangler, settings)
  const keyring = options.keyring ?? `${name}.keyring`
  const secrets: Secrets = {}
  if (!present.includes('EGRET_KEYRING')) secrets.EGRET_KEYRING = keptKeyring(keyring)
  if (!present.includes('EGRET_OPERATOR_KEY'))
    secrets.EGRET_OPERATOR_KEY = `ego_${randomBytes(32).toString('base64url')}`
  const uploaded = (await upload(secrets)) ? uploadIn(reportFile) : undefined
  // Wrangler can fail after the upload, with the secrets set, so a new key is shown either way.
  announce(options, name, secrets, keyring, uploaded)
  if (uploaded) return offerDoctor(options, urlOf(options, uploaded), secrets.EGRET_OPERATOR_KEY)
  const advice = secrets.EGRET_OPERATOR_KEY ? ' Keep this operator key, unless that run shows a new one.' : ''
  throw new CommandFailure(`Wrangler did not finish the deployment. Mend what it names, and run this again.${advice}`)
}

export async function deploy(options: DeployOptions, run: Wrangler = runWrangler): Promise<void> {
  requireRecentNode('deploy')
  const folder = mkdtempSync(join(tmpdir(), 'egret-deploy-'))
  await tidying(
    () => rmSync(folder, { recursive: true, force: true }),
    () => deployFrom(folder, options, run),
  )
}
