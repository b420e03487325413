import { ERROR_STATUS } from '../../core/errors.ts'
import { asEgretError, type DoorContext, errorHeaders } from '../../doors/context.ts'
import { htmlResponse } from '../respond.ts'
import { PublicLayout } from '../ui/layout.tsx'
import { Empty } from '../ui/parts.tsx'
import { Text } from '../ui/text.tsx'
import { baseOf } from '../visit.ts'

const TITLE = 'You are not signed in'

export function loginFailure(c: DoorContext, thrown: unknown, onward?: { label: string; href: string }): Response {
  const error = asEgretError(c, thrown)
  const again = `/t/${encodeURIComponent(c.req.param('tenant') ?? '')}/login?again`
  const link = error.code === 'account_not_admitted' ? { label: 'Use another account', href: again } : onward
  const page = (
    <PublicLayout base={baseOf(c)} title={TITLE} narrow>
      <section class="card">
        <Empty icon="alert" title={TITLE} isPage>
          <p>
            <Text>{error.message}</Text>
          </p>
          {link && (
            <a class="button" href={link.href}>
              {link.label}
            </a>
          )}
          <p class="hint mono">
            {error.code} · {c.get('requestId')}
          </p>
        </Empty>
      </section>
    </PublicLayout>
  )
  return htmlResponse(page, { status: ERROR_STATUS[error.type], headers: errorHeaders(error) })
}
