import { Heading } from '../ui/parts.tsx'
import type { Html } from '../ui/text.tsx'

const TABS = {
  'Stops and windows': '',
  Tools: '/tools',
  'Standing approvals': '/remembered',
  Health: '/health',
} as const

export function ControlsHeading({ base, tab }: { base: string; tab: keyof typeof TABS }): Html {
  return (
    <>
      <Heading title="Controls" lead="Each change is logged, and takes hold everywhere within 5 seconds." />
      <nav class="tabs" aria-label="Controls">
        {Object.entries(TABS).map(([name, path]) => (
          <a href={`${base}/controls${path}`} aria-current={name === tab ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
    </>
  )
}
