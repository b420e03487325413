// What a user sees of their connections. They need no role, so these pages stand outside the console's frame.
import type { PropsWithChildren as With } from 'hono/jsx'
import type { EgretError } from '../../core/errors.ts'
import type { ConnectionView } from '../../core/wire/connections.ts'
import type { Target } from '../../outbound/target.ts'
import { connectBase } from '../../outbound/user-oauth/names.ts'
import { Empty, Facts, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'

export interface Row {
  upstream: string
  connection?: ConnectionView
  /** Absent where it cannot be connected in a browser. */
  link?: string
}

function SignedInAs({ principal, again }: { principal: string; again: string }): Html {
  return (
    <p class="hint">
      You are <Text>{principal}</Text>. <a href={again}>Use another account</a>
    </p>
  )
}

export function Consent(props: { target: Target; principal: string; csrf: string; again: string }): Html {
  const { tenant, name, config } = props.target
  const scope = config.user_oauth?.scope
  return (
    <form class="card pad stack" method="post">
      <header>
        <h1>Connect your {name} account</h1>
        <p class="muted">
          Agents that work for you at {tenant.slug} will act in this account, as far as the policy lets them. They never
          see its tokens.
        </p>
      </header>
      <Facts
        of={{
          Service: <Code>{new URL(config.mcp ?? config.http ?? '').host}</Code>,
          Access: scope ? <Code>{scope}</Code> : 'What the service shows you next',
        }}
      />
      <input type="hidden" name="csrf" value={props.csrf} />
      <button class="primary" type="submit">
        Continue to {name}
      </button>
      <SignedInAs {...props} />
    </form>
  )
}

function Message({ icon, title, children }: With<{ icon: 'check' | 'alert'; title: string }>): Html {
  return (
    <section class="card">
      <Empty icon={icon} title={title} isPage>
        {children}
      </Empty>
    </section>
  )
}

export function Connected({ target: { tenant, name } }: { target: Target }): Html {
  return (
    <Message icon="check" title={`Your ${name} account is connected`}>
      <p>You can close this page and go back to your agent.</p>
      <a class="button" href={connectBase(tenant)}>
        See your connections
      </a>
    </Message>
  )
}

export function Failure({ error, requestId, again }: { error: EgretError; requestId: string; again?: string }): Html {
  return (
    <Message icon="alert" title="That did not work">
      <p>
        <Text>{error.message}</Text>
      </p>
      {again && (
        <a class="button" href={again}>
          Use another account
        </a>
      )}
      <p class="hint mono">
        {error.code} · {requestId}
      </p>
    </Message>
  )
}

function Standing({ connection }: Pick<Row, 'connection'>): Html {
  if (!connection) return <p class="muted">Not connected.</p>
  if (connection.status === 'expired') return <p class="muted">The connection has expired.</p>
  return (
    <p class="muted">
      Connected since <Time at={connection.connected_at} /> UTC
      {connection.scope && (
        <>
          , with <Code>{connection.scope}</Code>
        </>
      )}
      .
    </p>
  )
}

export function List(props: { rows: Row[]; principal: string; csrf: string; again: string }): Html {
  return (
    <div class="stack">
      <header>
        <h1>Your connections</h1>
        <p class="muted">The accounts that agents can act in for you.</p>
      </header>
      {props.rows.length === 0 && <p>There is nothing to connect.</p>}
      {props.rows.map(({ upstream, connection, link }) => (
        <form class="card pad stack" method="post">
          <header>
            <h2>{upstream}</h2>
            <Standing connection={connection} />
          </header>
          <input type="hidden" name="csrf" value={props.csrf} />
          <input type="hidden" name="connection" value={connection?.id} />
          <div class="row">
            {link && connection?.status !== 'active' && (
              <a class="button primary" href={link}>
                Connect {upstream}
              </a>
            )}
            {connection && <button type="submit">Revoke {upstream}</button>}
          </div>
        </form>
      ))}
      <SignedInAs {...props} />
    </div>
  )
}
