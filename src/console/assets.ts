// The stylesheet, the icon and the browser's scripts. The build writes them into the Worker's one file.
export type AssetName = 'console.css' | 'console.js' | 'verify.js' | 'icon.svg'

export interface Asset {
  /** Its name with a hash of its text, so that it can be cached for ever. */
  file: string
  type: string
  text: string
}

declare const CONSOLE_ASSETS: Record<AssetName, Asset>

export function assetPath(base: string, name: AssetName): string {
  return `${base}/assets/${CONSOLE_ASSETS[name].file}`
}

export function assetResponse(file: string | undefined): Response {
  const asset = Object.values(CONSOLE_ASSETS).find((one) => one.file === file)
  if (!asset) return new Response(null, { status: 404 })
  return new Response(asset.text, {
    headers: {
      'content-type': `${asset.type}; charset=utf-8`,
      'cache-control': 'public, max-age=31536000, immutable',
      'x-content-type-options': 'nosniff',
    },
  })
}
