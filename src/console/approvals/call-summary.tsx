// What a call would do, in plain words. They come from its classification, never from text that the agent wrote.
import { type Classification, type DimensionValue, ORIGINS } from '../../core/policy/vocabulary.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { Badge, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'

export type Anchor = NonNullable<ActionView['anchors']>[number]

const DATA: Partial<Record<DimensionValue<'data_class'>, string>> = {
  financial: 'money or financial data',
  credential: 'a credential',
  personal: 'personal data',
}

function deed({ operation, data_class, destination }: Classification): string {
  const data = DATA[data_class.value]
  switch (operation.value) {
    case 'read':
      return `read ${data ?? 'data'} with`
    case 'write':
      return data_class.value === 'financial' ? 'make a financial change with' : `change ${data ?? 'data'} with`
    case 'send':
      return `send ${data ?? 'something'} ${['external', 'third_party'].includes(destination.value) ? 'outside ' : ''}with`
    case 'delete':
      return `delete ${data ?? 'something'} with`
    case 'execute':
      return 'run'
    case 'unknown':
      return 'call'
  }
}

export function CallSummary({
  action,
}: {
  action: Pick<ActionView, 'agent' | 'status' | 'classification' | 'tool'>
}): Html {
  return (
    <>
      <Text>{action.agent}</Text> {action.status === 'pending_approval' ? 'wants' : 'asked'} to{' '}
      {deed(action.classification)} <Code>{action.tool}</Code>
    </>
  )
}

export function Stakes({ of }: { of: Classification }): Html {
  const stakes: [holds: boolean, tone: Tone, text: string][] = [
    [of.reversibility.value === 'terminal', 'warn', 'Cannot be undone'],
    [of.reversibility.value === 'costly', 'warn', 'Costly to undo'],
    [of.destination.value === 'external', 'warn', 'Leaves your perimeter'],
    [of.destination.value === 'third_party', 'warn', 'Goes to a third party'],
    [of.magnitude.value === 'bulk', 'warn', 'Large in amount or number'],
    [of.operation.value === 'unknown', 'plain', 'What this tool does is not known'],
    [of.destination.value === 'internal', 'plain', 'Stays inside your perimeter'],
    [of.reversibility.value === 'reversible', 'plain', 'Can be undone'],
  ]
  return <div class="row tight">{stakes.map(([holds, tone, text]) => holds && <Badge tone={tone}>{text}</Badge>)}</div>
}

export function leastTrustedFirst(anchors: readonly Anchor[] = []): Anchor[] {
  return anchors.toSorted((a, b) => ORIGINS.indexOf(b.origin) - ORIGINS.indexOf(a.origin))
}
