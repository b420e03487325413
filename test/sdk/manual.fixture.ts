// What the examples in the SDK's pages take from the application around them.
import type { Egret, Session } from 'egret-gateway/sdk'

declare global {
  const egret: Egret
  const session: Session
  const model: import('ai').LanguageModel
  function refundOrder(args: { order: string; amount: number }): Promise<{ refunded: boolean }>
  function askCopyOfAgent(prompt: string, signal: AbortSignal): Promise<string>
}
