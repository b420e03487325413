// Runs in the browser on every signed-in page. Each page also works without it.
import { adoptZone } from './zone.ts'

const POLL_MS = 3000
/** A person who stopped a slow page from loading may send its form again after this long. */
const SENDING_MS = 15_000

function settle(): void {
  for (const form of document.querySelectorAll('form[aria-busy]')) form.removeAttribute('aria-busy')
}

document.addEventListener('submit', (event) => {
  const form = event.target as HTMLFormElement
  if (!form.hasAttribute('data-acts')) return
  if (document.querySelector('form[aria-busy]')) {
    event.preventDefault()
    return
  }
  form.setAttribute('aria-busy', 'true')
  setTimeout(settle, SENDING_MS)
})
addEventListener('pageshow', settle)

/** Fills each `data-live` element anew. The gateway answers 304 while the version that is shown still stands. */
async function refresh(live: HTMLElement): Promise<void> {
  const headers = { 'if-none-match': live.dataset.version ?? '' }
  const response = await fetch(location.href, { headers, redirect: 'error' })
  if (response.status === 304) return
  const page = new DOMParser().parseFromString(await response.text(), 'text/html')
  const version = page.querySelector<HTMLElement>('[data-version]')?.dataset.version
  if (version === undefined) throw new Error(`The page answered ${response.status}.`)
  const focused = document.activeElement?.closest('[data-live] a')?.getAttribute('href')
  for (const part of document.querySelectorAll('[data-live]')) {
    const fresh = page.getElementById(part.id)
    if (fresh && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes)
  }
  live.dataset.version = version
  document.title = page.title
  if (focused)
    document.querySelector<HTMLElement>(`[data-live] a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true })
}

async function keepFresh(live: HTMLElement): Promise<never> {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS))
    if (document.hidden) continue
    const isFresh = await refresh(live).then(
      () => true,
      () => false,
    )
    document.getElementById('stale')?.toggleAttribute('hidden', isFresh)
  }
}

const live: HTMLElement | null = document.querySelector('[data-version]')
if (live) keepFresh(live)
adoptZone()
