// Compiled against the built package by package.test.ts, and never run.
import { Egret, EgretError, type Signals } from 'egret-gateway/sdk'

export const complete: Signals[] = [
  { op: 'send', human_authorized: true, approver: 'usr_1' },
  { human_decision: 'DECLINE', approver: 'usr_1' },
  { op: 'read', inferred: 'operation', inference_model: 'm', inference_prompt_hash: 'h', inference_slice: 's' },
]

export const incomplete: Signals[] = [
  // @ts-expect-error An approver needs an answer.
  { approver: 'usr_1' },
  // @ts-expect-error Nobody both clears and declines a call.
  { human_authorized: true, human_decision: 'DECLINE' },
  // @ts-expect-error An approval answers a held action, through resolveStepUp.
  { human_decision: 'APPROVE' },
  // @ts-expect-error An inference names its model, prompt and slice.
  { op: 'read', inferred: 'operation' },
  // @ts-expect-error No rule reads this.
  { dangerous: false },
]

const session = new Egret().session()
const count = async ({ text }: { text: string }) => text.length
export const lengths: number[] = [
  await session.wrapTool('count', count)({ text: 'a' }),
  await session.wrap({ count }).count({ text: 'a' }),
]
// @ts-expect-error The arguments keep their type.
await session.wrapTool('count', count)({ text: 1 })
// @ts-expect-error So does the result.
export const text: string = await session.wrap({ count }).count({ text: 'a' })

export const statusOf = (error: unknown) => (error instanceof EgretError ? error.action?.status : undefined)
// @ts-expect-error An action's members are typed, and not `any`.
export const status: number | undefined = statusOf(null)
