import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { readReport } from '../../src/doors/report-body.ts'
import { seeded } from '../support/damage.ts'

/** Reads a body of no declared length, which comes `size` bytes at a time. */
function read(text: string, size = 4096) {
  const bytes = Buffer.from(text)
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  )
  const request = new Request('http://127.0.0.1/', {
    method: 'POST',
    body: ReadableStream.from(chunks),
    duplex: 'half',
  } as any)
  return readReport(request, { digestMember: 'result_hash', hasRoom: false }) as Promise<any>
}

it('reads any report as JSON.parse does, wherever its chunks end', async () => {
  const property = fc.asyncProperty(
    fc.jsonValue(),
    fc.integer({ min: 1, max: 9 }),
    fc.nat(2),
    async (result, size, indent) => {
      const text = JSON.stringify({ error_message: 'é"},:\\', result, outcome: 'FAILED' }, null, indent)
      expect(await read(text, size)).toEqual(JSON.parse(text))
    },
  )
  await fc.assert(property, seeded(100))
})

it("prefers the caller's digest of a large result, and drops it where the result was mended", async () => {
  expect(await read(JSON.stringify({ result: 'x'.repeat(70_000), result_hash: 'own' }))).toEqual({ result_hash: 'own' })
  expect(await read('{"result":"\\ud800","result_hash":"own"}')).toEqual({ result: '\ufffd' })
})

it('cuts a long message between its escapes', async () => {
  for (let pad = 0; pad < 8; pad++) {
    const { error_message } = await read(`{"error_message":"${'x'.repeat(pad)}${'\\u00e9\\\\'.repeat(9000)}"}`)
    expect(error_message).toMatch(/^x*(é\\)+é?$/)
  }
})

it.each(['{"result":1', '[1]', '{"outcome":"A","outcome":"B"}', '{"result":"a}', '{"result":tru}'])(
  'refuses %s, which says nothing for certain',
  (text) => expect(read(text)).rejects.toMatchObject({ code: 'invalid_json' }),
)
