// What the examples in docs/sdk.md take from the application around them.
import type { Egret, Report, Session } from 'egret-gateway/sdk'

declare global {
  const egret: Egret
  const session: Session
  const actionId: string
  const model: import('ai').LanguageModel
  const queue: { send(job: { actionId: string; report: Report }): Promise<void> }
  function refundOrder(args: { order: string; amount: number }): Promise<{ refunded: boolean }>
  function askCopyOfAgent(prompt: string, signal: AbortSignal): Promise<string>
}
