// npm run simulate -- [seeds] [first seed]. The seeds are shared among the machine's cores.
// One seed in 25 runs the whole Worker, with its doors and leases. The others run the gate alone, which is quicker.
import { once } from 'node:events'
import { availableParallelism } from 'node:os'
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads'

if (isMainThread) {
  await (await import('../../scripts/build-worker.ts')).buildWorker()
  const [count = 50_000, first = 1] = process.argv.slice(2).map(Number)
  // Seeds differ in cost, so each thread takes the next one that is free.
  const next = new Int32Array(new SharedArrayBuffer(4)).fill(first)
  const threads = Math.min(count, availableParallelism())
  const shares = await Promise.all(
    Array.from({ length: threads }, async () => {
      const worker = new Worker(import.meta.filename, {
        workerData: { next, to: first + count, keepsStacks: count === 1 },
        resourceLimits: { maxYoungGenerationSizeMb: 128 },
      })
      return (await once(worker, 'message'))[0]
    }),
  )
  const total = (name: string) => shares.reduce((sum, share) => sum + share[name], 0)
  console.log(`${total('seeds')} seeds, ${total('actions')} actions, ${total('faults')} faults: every promise held.`)
} else {
  const { simulate } = await import('./simulate.ts')
  const { simulateDoors } = await import('./doors/simulate.ts')
  const isolates = (await import('./doors/isolate.ts')).newIsolates()
  const share = { seeds: 0, actions: 0, faults: 0 }
  const take = () => Atomics.add(workerData.next, 0, 1)
  if (!workerData.keepsStacks) Error.stackTraceLimit = 0
  for (let seed = take(); seed < workerData.to; seed = take()) {
    const { faults, outcomes } = await (seed % 25 === 0 ? simulateDoors(seed, isolates) : simulate(seed))
    share.seeds++
    share.actions += outcomes.length
    for (const strikes of faults.values()) share.faults += strikes
    if (seed % 2500 === 0) console.error(`seed ${seed}`)
  }
  parentPort?.postMessage(share)
}
