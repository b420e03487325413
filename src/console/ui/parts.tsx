// The pieces that every page is made of.
import { type Child, useContext, type PropsWithChildren as With } from 'hono/jsx'
import { clock, day } from './format.ts'
import { Icon, type IconName } from './icons.tsx'
import type { Html } from './text.tsx'
import { Zone } from './zone.ts'

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'wait' | 'plain'

const TONE_ICONS: Record<Tone, IconName> = {
  good: 'check',
  warn: 'alert',
  bad: 'alert',
  info: 'info',
  wait: 'clock',
  plain: 'info',
}

export function Badge({ tone, children }: With<{ tone: Tone }>): Html {
  return <span class={`badge ${tone}`}>{children}</span>
}

export function Notice({ tone, children }: With<{ tone: Tone }>): Html {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon name={TONE_ICONS[tone]} />
      <div>{children}</div>
    </div>
  )
}

/** `children` stand beside the title. */
export function Heading({ title, lead, children }: With<{ title: Child; lead?: Child }>): Html {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {lead && <p class="muted">{lead}</p>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  )
}

export function Back({ href, children }: With<{ href: string }>): Html {
  return (
    <a class="back" href={href}>
      <Icon name="next" />
      {children}
    </a>
  )
}

export function Card({ title, lead, aside, children }: With<{ title: Child; lead?: Child; aside?: Child }>): Html {
  return (
    <section class="card">
      <header>
        <div>
          <h2>{title}</h2>
          {lead && <p class="hint">{lead}</p>}
        </div>
        {aside}
      </header>
      {children}
    </section>
  )
}

export function Empty({ icon, title, isPage, children }: With<{ icon: IconName; title: string; isPage?: true }>): Html {
  return (
    <div class="empty">
      <Icon name={icon} />
      {isPage ? <h1>{title}</h1> : <h2>{title}</h2>}
      {children}
    </div>
  )
}

/** Stands in a card for a list that has nothing in it. */
export function None({ children }: With): Html {
  return <p class="none">{children}</p>
}

/** Names and their values. One without a value is left out. */
export function Facts({ of }: { of: Record<string, Child> }): Html {
  const given = Object.entries(of).filter(([, value]) =>
    Array.isArray(value) ? value.length > 0 : value || value === 0,
  )
  return (
    <dl class="facts">
      {given.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

/** On a phone each row becomes a list of named values, or with `flowing` a few unnamed lines. */
export function Table({ columns, rows, flowing }: { columns: string[]; rows: Child[][]; flowing?: true }): Html {
  return (
    <table class={flowing ? 'flowing' : 'listed'}>
      <thead>
        <tr>{columns.map((name) => (name ? <th scope="col">{name}</th> : <td />))}</tr>
      </thead>
      <tbody>
        {rows.map((cells) => (
          <tr>
            {cells.map((cell, index) => (
              <td data-label={columns[index]}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  )
}

export function Time({ at, short }: { at: string; short?: boolean }): Html {
  const ms = Date.parse(at)
  const zone = useContext(Zone)
  return (
    <time datetime={at} title={at}>
      {short ? clock(ms, zone) : `${day(ms, zone)}, ${clock(ms, zone)}`}
    </time>
  )
}

/** Links to other pages of a list, by their labels. */
export function Pager({ links }: { links: Record<string, string | false | null | undefined> }): Html | null {
  const given = Object.entries(links).filter(([, href]) => href)
  if (given.length === 0) return null
  return (
    <nav class="row pager" aria-label="Pages">
      {given.map(([name, href]) => (
        <a class="button" href={String(href)}>
          {name}
        </a>
      ))}
    </nav>
  )
}
