import { expect, it } from 'vitest'
import { type ChainPlace, catchUp, readDetails } from '../../src/ledger/sources.ts'
import { ScriptedLog } from '../support/scripted-log.ts'

/** Reads every place's detail as an export does. Gives them, and how many objects each call asked. */
async function readAll(places: ChainPlace[], { purgedBefore = 0, filler = '' } = {}) {
  const salts = []
  const readsPerCall: number[] = []
  while (salts.length < places.length) {
    let reads = 0
    const read = async (chain: string, from: number, to: number) => {
      reads++
      const positions = Array.from({ length: to - from }, (_, at) => from + at).filter((at) => at >= purgedBefore)
      return positions.map((position) => ({ position, body: '', detail: { salt: `${chain}:${position}`, filler } }))
    }
    for (const detail of await readDetails(read, places.slice(salts.length))) salts.push(detail?.salt ?? null)
    readsPerCall.push(reads)
  }
  return { salts, readsPerCall }
}

const interleaved = (chains: number, length: number) =>
  Array.from({ length: chains * length }, (_, at) => ({ chain: `c${at % chains}`, position: Math.floor(at / chains) }))

it.each([
  [1000, 2],
  [3, 600],
])('reads the details of %i chains of %i records within the subrequest limit', async (chains, length) => {
  const places = interleaved(chains, length)
  const { salts, readsPerCall } = await readAll(places)
  expect(salts).toEqual(places.map(({ chain, position }) => `${chain}:${position}`))
  expect(Math.max(...readsPerCall)).toBeLessThan(250)
})

it('reads on past purged records, and stops early where details are large', async () => {
  const { salts, readsPerCall } = await readAll(interleaved(1, 400), { purgedBefore: 200, filler: 'x'.repeat(50_000) })
  expect(salts.slice(199, 201)).toEqual([null, 'c0:200'])
  expect(salts.at(-1)).toBe('c0:399')
  expect(readsPerCall.length).toBeGreaterThan(1)
})

it('brings a chain into the log from wherever the log has got to', async () => {
  const log = new ScriptedLog()
  const session = log.session()
  for (let call = 0; call < 100; call++) session.run('crm.get_note')
  const records = log.written.slice(1).map(({ record }) => record)
  const ledger = await log.ledger(20)
  expect(await catchUp(ledger, async (_, from, to) => records.slice(from, to), session.name)).toBe(301)
  expect(await ledger.summary()).toMatchObject({ size: 302, forks: 0 })
})
