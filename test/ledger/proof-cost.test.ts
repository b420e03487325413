import { expect, test, vi } from 'vitest'
import { utf8 } from '../../src/core/crypto/bytes.ts'
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { linkBytes } from '../../src/core/crypto/hash.ts'
import { rootOf } from '../../src/core/crypto/merkle.ts'
import { splitHashes } from '../../src/ledger/tiles.ts'
import { memoryLedger } from '../support/memory-ledger.ts'

vi.mock('../../src/core/crypto/merkle.ts', { spy: true })
vi.mock('../../src/ledger/tiles.ts', { spy: true })

test("a page of a session's proofs unpacks each tile once, and hashes each node about once", async () => {
  const { ledger } = memoryLedger('t', await createSigner('k', new Uint8Array(32)))
  let prev: string | null = null
  const records = Array.from({ length: 700 }, (_, position) => {
    const text = JSON.stringify({ chain: 'a', position, prev, tenant: 't' })
    prev = linkBytes(utf8(text), prev)
    return text
  })
  await ledger.append([{ chain: 'a', from: 0, records }])
  await ledger.archive()
  vi.clearAllMocks()
  expect(await ledger.provenRecords('a', 0, 512, 700)).toHaveLength(512)
  expect(splitHashes).toHaveBeenCalledTimes(2)
  const hashed = vi.mocked(rootOf).mock.calls.reduce((sum, [hashes]) => sum + hashes.length - 1, 0)
  expect(hashed).toBeLessThan(750)
})
