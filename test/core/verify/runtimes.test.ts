// The verifier as it is bundled for others, outside Node.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { expect, it } from 'vitest'
import { chromiumPath, launchChromium } from '../../../scripts/chromium.ts'
import { verifyBundle } from '../../../src/core/verify/index.ts'
import { listen } from '../../support/http-server.ts'

const fixture = (name: string, format = 'v1') =>
  readFileSync(join(import.meta.dirname, '../../fixtures', format, name), 'utf8')
const bundle = fixture('bundle.jsonl')
const options = { keys: fixture('jwks.json'), checkpoint: fixture('checkpoint'), receipts: [fixture('receipt.json')] }
const inNode = await verifyBundle(bundle, options)

const entryPoints = [join(import.meta.dirname, '../../../src/core/verify/index.ts')]
const built = await build({ entryPoints, bundle: true, minify: true, globalName: 'egret', write: false })
const verifier = built.outputFiles[0]!.text
const verifying = (stream: string) => `egret.verifyBundle(${stream}, ${JSON.stringify(options)})`

it.each(['bundle.jsonl', 'session.jsonl'])('verifies the %s that was stored in format 2', async (name) => {
  const stored = { keys: fixture('jwks.json', 'v2'), receipts: [fixture('receipt.json', 'v2')] }
  expect(await verifyBundle(fixture(name, 'v2'), stored)).toMatchObject({ ok: true, undecided: [] })
})

it('is at most 24 KiB gzipped', async () => {
  const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, format: 'esm', write: false })
  expect(gzipSync(outputFiles[0]!.contents).length).toBeLessThanOrEqual(24 * 1024)
})

it('gives the same report in a Worker', async () => {
  const script = `${verifier};export default { fetch: async (request) => Response.json(await ${verifying('request.body')}) }`
  const workers = [{ name: 'verify', modules: true, script, compatibilityDate: '2026-12-01' }]
  const miniflare = new Miniflare(convertV4MiniflareOptions({ host: '127.0.0.1', cf: false, workers }))
  try {
    const response = await fetch(await miniflare.ready, { method: 'POST', body: bundle })
    expect(await response.json()).toEqual({ ...inNode, ok: true })
  } finally {
    await miniflare.dispose()
  }
})

it.skipIf(!chromiumPath)('gives the same report in a browser', async () => {
  const server = await listen((request, response) => response.end(request.url === '/bundle' ? bundle : ''))
  const browser = await launchChromium()
  try {
    const page = await browser.newPage()
    await page.goto(server.url)
    const report = await page.evaluate(`${verifier};fetch('/bundle').then(({ body }) => ${verifying('body')})`)
    expect(report).toEqual({ ...inNode, ok: true })
  } finally {
    await Promise.all([browser.close(), server.close()])
  }
})
