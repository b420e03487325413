// Runs in the browser: the package's own verifier, over files that never leave it.
import { verifyBundle } from '../../core/verify/index.ts'
import { ReportView } from '../evidence/report.tsx'
import { Notice } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'

/** Small enough that the page repaints between slices. */
const SLICE_BYTES = 512 * 1024

const output = document.getElementById('report') as HTMLElement
const progress = document.querySelector('progress') as HTMLProgressElement
let latestRun: AbortController | undefined

function filesOf(id: string): File[] {
  return Array.from((document.getElementById(id) as HTMLInputElement).files ?? [])
}

async function* slicesOf(file: File, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += SLICE_BYTES) {
    signal.throwIfAborted()
    progress.value = at / file.size
    yield new Uint8Array(await file.slice(at, at + SLICE_BYTES).arrayBuffer())
  }
}

async function judge(signal: AbortSignal): Promise<Html> {
  const [[bundle], [keys], [checkpoint]] = [filesOf('bundle'), filesOf('keys'), filesOf('checkpoint')]
  if (!bundle || !keys) return <Notice tone="plain">Now add the {bundle ? 'public keys' : 'bundle'}.</Notice>
  try {
    const report = await verifyBundle(slicesOf(bundle, signal), {
      keys: await keys.text(),
      checkpoint: await checkpoint?.text(),
      receipts: await Promise.all(filesOf('receipts').map((file) => file.text())),
    })
    return <ReportView report={report} />
  } catch (error) {
    const { message, extras } = error as Error & { extras?: { param?: string } }
    return (
      <Notice tone="bad">
        <strong>Nothing was verified{extras?.param && `: check the ${extras.param} file`}.</strong>{' '}
        <Text>{message}</Text>
      </Notice>
    )
  }
}

document.addEventListener('change', async ({ target }) => {
  const input = target as HTMLInputElement
  const names = filesOf(input.id).map(({ name }) => name)
  input.previousElementSibling?.replaceChildren(names.join(', '))
  latestRun?.abort()
  latestRun = new AbortController()
  const { signal } = latestRun
  // An earlier result must not stand beside files that it is not about.
  output.replaceChildren()
  progress.hidden = false
  const view = await judge(signal)
  if (signal.aborted) return
  progress.hidden = true
  output.innerHTML = String(view)
})
