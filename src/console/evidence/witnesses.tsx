import type { WitnessReport } from '../../core/wire/witnesses.ts'
import { label, number } from '../ui/format.ts'
import { Badge, Card, Time } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'

/** How far each of the tenant's witnesses has got, as the gateway knows it. */
export function WitnessCard({ report }: { report: WitnessReport }): Html {
  return (
    <Card title="Witnesses" lead="To check their cosignatures, verify a download with their keys.">
      <ul class="rows">
        {report.witnesses.map(({ name, size, cosigned_at, failure }) => (
          <li>
            <p class="check">
              <Code>{name}</Code>
              {failure && <Badge tone={/^log_(forked|cut)$/.test(failure) ? 'bad' : 'warn'}>{label(failure)}</Badge>}
            </p>
            <p class="hint">
              Cosigned {number(size)} of {number(report.size)} records{cosigned_at && ', on '}
              {cosigned_at && <Time at={cosigned_at} />}
            </p>
          </li>
        ))}
      </ul>
    </Card>
  )
}
