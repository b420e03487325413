import { vi } from 'vitest'
import { type Client, ok } from './gateway.ts'

/** The action once its read-back has a verdict. */
export function readBackOf({ agent }: { agent: Client }, { id }: { id: string }) {
  const look = async () => {
    const action = await ok(agent.get(`/v1/actions/${id}`))
    if ((action.read_back?.verdict ?? 'pending') === 'pending') throw new Error(`No verdict: ${JSON.stringify(action)}`)
    return action
  }
  return vi.waitFor(look, { timeout: 20_000, interval: 100 })
}
