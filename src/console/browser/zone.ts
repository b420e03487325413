// Runs in the browser: tells the gateway the reader's time zone, and has the page drawn again in it.
export function adoptZone(): void {
  const footer = document.querySelector<HTMLElement>('[data-zone]')
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone
  if (!footer || footer.dataset.zone === zone) return
  const before = document.cookie
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs https, which a local gateway lacks.
  document.cookie = `egret_zone=${encodeURIComponent(zone)}; path=${footer.dataset.base}; max-age=31536000; samesite=lax`
  // An unchanged cookie was blocked or not understood. What a form has just said would be lost by a reload.
  if (document.cookie !== before && !document.querySelector('.outcome, [data-refused]')) location.reload()
}
