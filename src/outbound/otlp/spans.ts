// An ended call as spans: one for the call, and inside it the decision, the wait for a person and the tool's run.
import type { JsonObject } from '../../core/json/value.ts'
import { type SpanNotice, type SpanPart, spanId } from '../../gate/action/trace.ts'
import { callAttributes, keyValues, unixNano } from './values.ts'

const KIND = { internal: 1, server: 2, client: 3 } as const
const STATUS_ERROR = 2

interface Step {
  part: SpanPart
  name: string
  kind?: number
  from: number
  to: number
  attributes: JsonObject
  isError?: boolean
}

function stepsOf({ action, timestamp, held, releasedAt }: SpanNotice): Step[] {
  const { refusal, ...facts } = action
  const { tool, status, verdict, effect, rule, mode } = action
  const [from, to] = [Date.parse(action.created_at), Date.parse(timestamp)]
  // A refusal is the gateway doing its job, and so no error.
  const isError = status === 'failed' || status === 'unknown'
  const steps: Step[] = [
    {
      part: 'call',
      name: `execute_tool ${tool}`,
      kind: KIND.server,
      from,
      to,
      isError,
      attributes: {
        'gen_ai.operation.name': 'execute_tool',
        ...callAttributes(facts),
        'egret.action.refusal.by': refusal?.by,
        'egret.action.refusal.code': refusal?.code,
      },
    },
    {
      part: 'decision',
      name: 'decide',
      from,
      to: held?.at ?? releasedAt ?? to,
      attributes: { 'egret.action.verdict': verdict, 'egret.action.effect': effect, 'egret.action.rule': rule },
    },
  ]
  if (held) {
    const attributes = { 'egret.approved': held.approvedAt !== undefined }
    steps.push({ part: 'approval', name: 'wait for approval', from: held.at, to: held.approvedAt ?? to, attributes })
  }
  if (releasedAt !== undefined) {
    const [name, kind] = mode === 'gateway' ? ['call upstream', KIND.client] : ['wait for caller', KIND.internal]
    steps.push({
      part: 'upstream',
      name,
      kind,
      from: releasedAt,
      to,
      isError,
      attributes: { 'gen_ai.tool.name': tool },
    })
  }
  return steps
}

export function spansOf(notice: SpanNotice): object[] {
  const { action, traceId, parentId } = notice
  return stepsOf(notice).map(({ part, name, kind = KIND.internal, from, to, attributes, isError }) => ({
    traceId,
    spanId: spanId(action.id, part),
    parentSpanId: part === 'call' ? parentId : spanId(action.id, 'call'),
    name,
    kind,
    startTimeUnixNano: unixNano(from),
    endTimeUnixNano: unixNano(to),
    attributes: keyValues({ ...attributes, 'error.type': isError ? action.status : undefined }),
    status: isError ? { code: STATUS_ERROR } : undefined,
  }))
}
