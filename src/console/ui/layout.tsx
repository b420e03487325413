import type { Child, PropsWithChildren as With } from 'hono/jsx'
import type { Caller } from '../../tenancy/caller.ts'
import { type Endpoint, mayCall } from '../api.ts'
import { assetPath } from '../assets.ts'
import { Banners } from '../controls/banners.tsx'
import type { ConsoleVisit } from '../page.ts'
import { Icon, type IconName } from './icons.tsx'
import { type Html, Text } from './text.tsx'
import { Zone, zoneOf } from './zone.ts'

interface Section {
  /** In lower case, also its path. */
  name: string
  icon: IconName
  needs: Endpoint
}

const SECTIONS: readonly Section[] = [
  { name: 'Approvals', icon: 'inbox', needs: 'GET /v1/approvals' },
  { name: 'Activity', icon: 'pulse', needs: 'GET /v1/actions' },
  { name: 'Evidence', icon: 'shield', needs: 'GET /v1/evidence' },
  { name: 'Policy', icon: 'file', needs: 'GET /v1/config/check' },
  { name: 'Controls', icon: 'sliders', needs: 'PUT /v1/stops/tenant' },
]

export function sectionsFor(caller: Caller): Section[] {
  return SECTIONS.filter(({ needs }) => mayCall(caller, needs))
}

export function Document({ base, title, bar, children }: With<{ base: string; title: string; bar?: Child }>): Html {
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>{`${title} · Egret`}</title>
        <link rel="stylesheet" href={assetPath(base, 'console.css')} />
        <link rel="icon" href={assetPath(base, 'icon.svg')} />
      </head>
      <body>
        <a class="skip button" href="#content">
          Skip to the content
        </a>
        <header class="bar">
          <div>
            <a class="brand" href={base}>
              <img src={assetPath(base, 'icon.svg')} alt="" width="26" height="26" />
              Egret
            </a>
            {bar}
          </div>
        </header>
        {children}
      </body>
    </html>
  )
}

export function PublicLayout({
  base,
  title,
  narrow,
  children,
}: With<{ base: string; title: string; narrow?: true }>): Html {
  return (
    <Document base={base} title={title}>
      <main id="content" class={narrow && 'narrow'}>
        {children}
      </main>
    </Document>
  )
}

export function Layout({ visit, title, children }: With<{ visit: ConsoleVisit; title: string }>): Html {
  const { base, tenant, caller, request, hasCookie } = visit
  const current = new URL(request.url).pathname.split('/')[4]
  const zone = zoneOf(visit)
  const bar = (
    <>
      <span class="tenant">{tenant.slug}</span>
      <nav aria-label="Sections">
        {sectionsFor(caller).map(({ name, icon }) => (
          <a href={`${base}/${name.toLowerCase()}`} aria-current={name.toLowerCase() === current ? 'page' : undefined}>
            <Icon name={icon} />
            {name}
          </a>
        ))}
      </nav>
      <form class="person" method="post" action={`${base}/sign-out`}>
        <span>
          <Text>{caller.name}</Text>
          {caller.role !== caller.name && <small>{caller.role}</small>}
        </span>
        {hasCookie ? <button type="submit">Sign out</button> : <a href={`${base}/sign-in`}>Use a key</a>}
      </form>
    </>
  )
  return (
    <Document base={base} title={`${title} · ${tenant.slug}`} bar={bar}>
      <main id="content">
        <Zone.Provider value={zone}>
          <Banners visit={visit} />
          {children}
        </Zone.Provider>
      </main>
      <script type="module" src={assetPath(base, 'console.js')} />
      <footer data-zone={zone} data-base={base}>
        Times are in {zone}. <a href={`${base}/verify`}>Verify a bundle</a>
      </footer>
    </Document>
  )
}
