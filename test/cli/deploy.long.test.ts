// Nothing here reaches Cloudflare. The stand-in answers in the words of the pinned wrangler, which a test checks.
import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs'
import { PassThrough } from 'node:stream'
import { expect, it, vi } from 'vitest'
import { type DeployOptions, deploy } from '../../src/cli/deploy/deploy.ts'
import { runWrangler, type Wrangler } from '../../src/cli/deploy/wrangler.ts'
import { deploymentOf } from '../../src/tenancy/deployment.ts'
import { captured, scratch } from '../support/cli.ts'

const done = (stdout = '') => ({ ok: true, stdout, stderr: '' })
const failed = (stderr: string) => ({ ok: false, stdout: '', stderr: `✘ [ERROR] ${stderr}` })

function account() {
  const file = scratch()
  const state = {
    queues: [] as string[],
    namespaces: [] as { id: string; title: string }[],
    secrets: undefined as Record<string, string> | undefined,
    settings: undefined as any,
    commands: [] as string[],
    secretsFile: '',
    upload: 'succeeds' as 'succeeds' | 'fails before' | 'fails after' | 'is declined',
    secretList: undefined as ReturnType<typeof done> | undefined,
  }
  const wrangler: Wrangler = async (args, reportTo) => {
    const read = (flag: string) => JSON.parse(readFileSync(args[args.indexOf(flag) + 1]!, 'utf8'))
    const settings = read('--config')
    const [command, name] = [args[0] === 'deploy' ? 'deploy' : `${args[0]} ${args[1]}`, args[2]!]
    state.commands.push(command)
    if (command === 'secret list') {
      const listed = state.secrets && Object.keys(state.secrets).map((name) => ({ name, type: 'secret_text' }))
      return (
        state.secretList ??
        (listed ? done(JSON.stringify(listed, null, 2)) : failed(`Worker "${settings.name}" not found.`))
      )
    }
    if (command === 'queues info')
      return state.queues.includes(name) ? done() : failed(`Queue "${name}" does not exist.`)
    if (command === 'queues create') return done(String(state.queues.push(name)))
    if (command === 'kv namespace') return done(`A notice\n${JSON.stringify(state.namespaces, null, 2)}\n`)
    if (command === 'r2 bucket') {
      const isThere = (bucket: any) => bucket.bucket_name === args[3] && bucket.jurisdiction === args[5]
      return state.settings?.r2_buckets.some(isThere) ? done() : failed('The specified bucket does not exist.')
    }
    if (state.upload === 'is declined') return done()
    if (!settings.kv_namespaces[0].id) {
      if (state.namespaces.length > 0) return failed('The KV namespace already exists.')
      state.namespaces.push({ id: 'kv-1', title: `${settings.name}-snapshots` })
    }
    if (state.upload === 'fails before') return failed('The upload failed.')
    if (args.includes('--secrets-file')) {
      state.secretsFile = args[args.indexOf('--secrets-file') + 1]!
      state.secrets = { ...state.secrets, ...read('--secrets-file') }
    }
    state.settings = settings
    if (state.upload === 'fails after') return failed('A trigger failed.')
    const targets = ['Producer for a queue', `https://${settings.name}.acme.workers.dev`]
    appendFileSync(reportTo!, `${JSON.stringify({ type: 'deploy', version_id: 'v-1', targets })}\n`)
    return done()
  }
  const keyring = file('keyring')
  const run = async (options: DeployOptions = {}) => {
    let failure: string | undefined
    const { out } = await captured(() =>
      deploy({ keyring, json: true, ...options }, wrangler).catch((error) => {
        failure = error.message
      }),
    )
    return { ...JSON.parse(out || '{}'), failure }
  }
  return { state, keyring, run, file, wrangler }
}

it('creates everything once, with secrets that the gateway takes, and nothing on a second run', async () => {
  const { state, keyring, run } = account()
  const first = await run({ name: 'gate' })
  expect(first).toMatchObject({ deployed: true, url: 'https://gate.acme.workers.dev', keyring_file: keyring })
  expect(state.queues).toEqual(['gate-evidence', 'gate-outbound', 'gate-evidence-dead'])
  expect(JSON.stringify({ ...state.settings, main: '' })).not.toContain('egret-')
  const secrets = { EGRET_OPERATOR_KEY: first.operator_key, EGRET_KEYRING: readFileSync(keyring, 'utf8').trim() }
  expect(state.secrets).toEqual(secrets)
  expect(() => deploymentOf(secrets as any)).not.toThrow()
  expect([statSync(keyring).mode & 0o077, existsSync(state.secretsFile)]).toEqual([0, false])

  const second = await run({ name: 'gate', domain: 'egret.acme.example' })
  expect(second).toEqual({ deployed: true, name: 'gate', url: 'https://egret.acme.example', version_id: 'v-1' })
  expect([state.secrets, state.queues.length]).toEqual([secrets, 3])
})

it("binds a jurisdiction's bucket, and keeps it when a later deployment leaves the flag out", async () => {
  const { state, run } = account()
  for (const jurisdiction of [['eu' as const], undefined]) {
    await run({ name: 'gate', jurisdiction })
    expect(state.settings.r2_buckets).toEqual([
      { binding: 'LOG', bucket_name: 'gate-log' },
      { binding: 'LOG_EU', bucket_name: 'gate-log-eu', jurisdiction: 'eu' },
    ])
  }
})

it('fetches only over the public Internet, and keeps no log of URLs', async () => {
  const { state, run } = account()
  await run()
  expect(state.settings).toMatchObject({
    compatibility_flags: ['global_fetch_strictly_public'],
    observability: { logs: { invocation_logs: false }, traces: { enabled: false }, redact_query_string: true },
  })
})

it.each([
  [undefined, 0],
  ['n', 0],
  ['y', 1],
])('ends by offering the doctor, and on the answer %s makes %i request', async (answer, requests) => {
  const { state, keyring, wrangler } = account()
  const terminal = Object.assign(new PassThrough(), { isTTY: answer !== undefined })
  terminal.write(`${answer}\n`)
  const fetched = vi.spyOn(globalThis, 'fetch').mockResolvedValue(new Response('Not yet.', { status: 404 }))
  const { err } = await captured(() => deploy({ keyring }, wrangler), terminal)
  const sent = fetched.mock.calls.map(([url, init]) => [`${url}`, (init!.headers as any).authorization])
  fetched.mockRestore()
  expect(err).toContain('npx egret doctor https://egret.acme.workers.dev')
  const first = ['https://egret.acme.workers.dev/healthz', `Bearer ${state.secrets!.EGRET_OPERATOR_KEY}`]
  expect(sent).toEqual(Array(requests).fill(first))
})

it('says that the paid plan is needed', async () => {
  const { out } = await captured(() => deploy({ dryRun: true }, async () => done()))
  expect(out).toContain('Workers Paid plan')
})

it('makes only the secret that is missing, even with another keyring on disk', async () => {
  const { state, run, file } = account()
  file('keyring', `other:${'A'.repeat(43)}`)
  state.secrets = { EGRET_KEYRING: 'in use' }
  const { operator_key } = await run()
  expect(state.secrets).toEqual({ EGRET_KEYRING: 'in use', EGRET_OPERATOR_KEY: operator_key })
})

it.each([
  failed('Authentication error [code: 10000]'),
  failed('Worker "another" not found.'),
  { ...failed('It broke off.'), stdout: '[]' },
  done(''),
  done('[\n  { "id": 1 }\n]'),
])('stops, with nothing made, where the secrets are listed as %j', async (answer) => {
  const { state, keyring, run } = account()
  state.secretList = answer
  expect((await run()).failure).toContain('It is not known whether egret has its secrets')
  expect([state.commands, existsSync(keyring)]).toEqual([['secret list'], false])
})

it.each(['fails before', 'fails after', 'is declined'] as const)(
  'can be run again where the upload %s',
  async (fault) => {
    const { state, keyring, run } = account()
    state.upload = fault
    const first = await run()
    expect(first).toMatchObject({ deployed: false, failure: expect.stringContaining('run this again') })
    const kept = readFileSync(keyring, 'utf8').trim()
    state.upload = 'succeeds'
    const second = await run()
    expect(second.deployed).toBe(true)
    expect(state.secrets).toEqual({
      EGRET_KEYRING: kept,
      EGRET_OPERATOR_KEY: second.operator_key ?? first.operator_key,
    })
  },
)

it('refuses a keyring file that holds no keyring', async () => {
  const { state, run, file } = account()
  file('keyring', 'short:abc')
  expect([(await run()).failure, state.secrets]).toEqual([expect.stringContaining('is not a keyring'), undefined])
})

it.each([
  /Worker "\$\{scriptName\}"\$\{args\.env \? .* : ""\} not found\./,
  /Queue "\$\{queueName\}" does not exist\./,
  /JSON\.stringify\(secrets, null, " {2}"\)/,
  /JSON\.stringify\(allNamespaces, null, " {2}"\)/,
  /return `\$\{scriptName\}-\$\{bindingName\.toLowerCase\(\)\.replaceAll\("_", "-"\)\}`/,
  /type: "deploy",[^}]*version_id: result\.versionId,\s*targets: result\.targets/,
  /keepSecrets: true/,
  /createR2Bucket\S*\(this\.complianceConfig, this\.accountId, name, void 0, this\.binding\.jurisdiction\)/,
])("relies on %s, which is still in wrangler's source", (words) => {
  expect(words.test(readFileSync('node_modules/wrangler/wrangler-dist/cli.js', 'latin1'))).toBe(true)
})

it("passes the real wrangler's dry run, with every binding under the new name", async () => {
  for (const name of ['WRANGLER_SEND_METRICS', 'WRANGLER_SEND_ERROR_REPORTS', 'CLOUDFLARE_CF_FETCH_ENABLED']) {
    vi.stubEnv(name, 'false')
  }
  let said = ''
  const dryOnly: Wrangler = async (args) => {
    expect(args.slice(0, 2)).toEqual(['deploy', '--dry-run'])
    const ran = await runWrangler(args)
    said = ran.stdout + ran.stderr
    return ran
  }
  const { out } = await captured(() =>
    deploy({ name: 'gate', domain: 'egret.acme.example', jurisdiction: ['eu'], dryRun: true }, dryOnly),
  )
  expect(out).toContain('gate-evidence-dead')
  for (const part of ['env.SESSION', 'env.SNAPSHOTS', 'gate-log-eu (eu)', 'gate-outbound', 'env.EGRET_KEYRING']) {
    expect(said).toContain(part)
  }
  expect(said).not.toContain('WARNING')
})
