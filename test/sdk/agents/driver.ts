import type { Session } from '../../../src/sdk/index.ts'

export interface Scene {
  session: Session
  /** The calls that the scripted model makes in its first turn. */
  calls: { id: string; tool: string; args: { amount: number } }[]
  /** What an earlier process saved. */
  saved?: string
  /** The tools are the gateway's, and not local. */
  behindGateway?: boolean
  run(tool: string, args: { amount: number }): Promise<string>
}

export interface Outcome {
  /** The tool results that reached the model, as JSON. */
  told: string
  /** Where the framework paused: all that it needs to go on. */
  saved?: string
}

export const TOOLS = ['search', 'drop_table', 'refund']
