// npm start: the gateway, a sample tool server, two tenants and a tour.
import { mkdtempSync, rmSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { startToolServer } from '../../examples/tool-server.ts'
import { parsePort } from '../../src/cli/commands/dev.ts'
import { CommandFailure } from '../../src/cli/failure.ts'
import { type LocalGateway, startLocalGateway, untilSignalled } from '../../src/cli/local-gateway.ts'
import { buildWorker } from '../build-worker.ts'
import { say, Tour } from './steps.ts'
import { ensureTenant, lastToolPort, type TourTenant } from './tenants.ts'

interface Options {
  once?: true
  port?: number
  state?: string
}

const USUAL_PORT = 8787

/** The port if it is free, and otherwise 0, which takes any that is. */
function ifFree(port: number): Promise<number> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(0))
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(port)))
  })
}

/** Says whether every step did what it shows. */
async function showTour(tour: Tour): Promise<boolean> {
  let passed = true
  for (const [index, [title, show]] of tour.steps.entries()) {
    console.log(`\n${index + 1}. ${title}`)
    await show().catch((error: Error) => {
      passed = false
      say(`FAILED: ${error.message}`)
    })
  }
  return passed
}

function explainSkip(changed: TourTenant[], toolPort: number): void {
  console.log('\nThe tour is skipped, and your changes are kept:')
  for (const { slug, changes } of changed) say(`${slug} has ${changes.join(', and ')}.`)
  console.log(
    `The sample tool server is at http://127.0.0.1:${toolPort}. \`npm start -- --once\` shows the tour afresh.`,
  )
}

function printWhatToTry(gateway: LocalGateway, acme: TourTenant, globex: TourTenant, tour: Tour): void {
  console.log(`\nEgret is serving at ${gateway.url}. Ctrl-C stops it, and its state is kept.\n`)
  console.log(`operator         ${gateway.operatorKey}`)
  for (const { slug, keys } of [acme, globex]) {
    for (const [role, key] of Object.entries(keys)) console.log(`${`${slug} ${role}`.padEnd(17)}${key}`)
  }
  if (tour.held)
    console.log(`\nAnswer the held call, signing in with acme's approver key:\n  ${tour.held.approval?.url}`)
  const call = JSON.stringify({ tool: 'office.send_mail', args: { to: 'sales@acme.example', text: 'Hello' } })
  const headers = `-H 'Authorization: Bearer ${acme.keys.agent}' -H 'Content-Type: application/json'`
  console.log(`\nMake a call of your own:\n  curl ${acme.url}/v1/actions ${headers} -d '${call}'`)
  console.log(`\nOr point an MCP client at ${acme.url}/mcp, with the same key.`)
}

async function start({ once, port, state }: Options): Promise<void> {
  const stateDir = state ?? (once ? mkdtempSync(join(tmpdir(), 'egret-tour-')) : '.egret')
  await buildWorker()
  const onLog = (line: string): void => {
    if (line.includes('"exception.stacktrace"')) console.error(line)
  }
  const gateway = await startLocalGateway({ port: port ?? (once ? 0 : await ifFree(USUAL_PORT)), stateDir, onLog })
  const runs = new Map<string, number>()
  const count = (tool: string): void => void runs.set(tool, (runs.get(tool) ?? 0) + 1)
  const tools = await startToolServer(once && !state ? 0 : await ifFree(lastToolPort(stateDir)), count)
  try {
    const toolPort = (tools.address() as AddressInfo).port
    const acme = await ensureTenant(gateway, stateDir, 'acme', toolPort)
    const globex = await ensureTenant(gateway, stateDir, 'globex', toolPort)
    console.log('Two tenants, acme and globex, share one gateway and one tool server. Their files are in examples/.')
    const tour = new Tour(acme, globex, runs)
    const changed = [acme, globex].filter(({ changes }) => changes.length > 0)
    if (changed.length > 0) explainSkip(changed, toolPort)
    const passed = changed.length === 0 && (await showTour(tour))
    if (once && changed.length > 0) return
    if (once) {
      console.log(
        passed ? '\nEvery step did what it shows. Without --once, the gateway goes on serving.' : '\nThe tour failed.',
      )
      process.exitCode = passed ? 0 : 1
      return
    }
    const signalled = untilSignalled()
    printWhatToTry(gateway, acme, globex, tour)
    await signalled
  } finally {
    await gateway.close()
    tools.close().closeAllConnections()
    if (once && !state) rmSync(stateDir, { recursive: true, force: true })
  }
}

await new Command('npm start --')
  .option('--once', 'exit after the tour, non-zero if a step did not do what it shows')
  .option('--port <number>', `the gateway's port (default: ${USUAL_PORT}, or any if that is taken)`, parsePort)
  .option('--state <folder>', 'where state is kept (default: .egret, or nowhere with --once)')
  .action(start)
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommandFailure)) throw error
    console.error(error.message)
    process.exitCode = 1
  })
