// Runs in the browser: the package's own verifier, over files that never leave it.
import { type ArchivePart, archivePart } from '../../core/evidence/archive.ts'
import { verifyBundle } from '../../core/verify/index.ts'
import { ReportView } from '../evidence/report.tsx'
import { Notice } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'

/** Small enough that the page repaints between slices. */
const SLICE_BYTES = 512 * 1024

const form = document.querySelector('form.drops') as HTMLFormElement
const output = document.getElementById('report') as HTMLElement
const progress = document.querySelector('progress') as HTMLProgressElement
const quorum = form.querySelector('.quorum input') as HTMLInputElement
let latestRun: AbortController | undefined

function filesOf(id: string): File[] {
  return Array.from((document.getElementById(id) as HTMLInputElement).files ?? [])
}

/** Each box takes its own part of a ZIP, so a bundle's keys are trusted only where the reader puts them. */
async function chosen(id: ArchivePart): Promise<Blob | undefined> {
  const [file] = filesOf(id)
  return file && ((await archivePart(file, id)) ?? file)
}

async function* slicesOf(file: Blob, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += SLICE_BYTES) {
    signal.throwIfAborted()
    progress.value = at / file.size
    yield new Uint8Array(await file.slice(at, at + SLICE_BYTES).arrayBuffer())
  }
}

async function judge(signal: AbortSignal): Promise<Html> {
  try {
    const [bundle, keys, checkpoint] = await Promise.all([chosen('bundle'), chosen('keys'), chosen('checkpoint')])
    if (!bundle || !keys) return <Notice tone="plain">Now add the {bundle ? 'public keys' : 'bundle'}.</Notice>
    const report = await verifyBundle(slicesOf(bundle, signal), {
      keys: await keys.text(),
      checkpoint: await checkpoint?.text(),
      receipts: await Promise.all(filesOf('receipts').map((file) => file.text())),
      witnesses: await Promise.all(filesOf('witnesses').map((file) => file.text())),
      quorum: quorum.value === '' ? undefined : Number(quorum.value),
    })
    return <ReportView report={report} />
  } catch (error) {
    const { message, extras } = error as Error & { extras?: { param?: string } }
    return (
      <Notice tone="bad">
        <strong>
          Nothing was verified
          {extras?.param && `: check the ${extras.param}${extras.param === 'quorum' ? '' : ' file'}`}.
        </strong>{' '}
        <Text>{message}</Text>
      </Notice>
    )
  }
}

/** The names and the result are made from the inputs together, so they cannot be about different files. */
async function update(): Promise<void> {
  const inputs = Array.from(form.querySelectorAll<HTMLInputElement>('input[type=file]'))
  for (const input of inputs) {
    input.previousElementSibling?.replaceChildren(
      filesOf(input.id)
        .map(({ name }) => name)
        .join(', '),
    )
  }
  latestRun?.abort()
  latestRun = new AbortController()
  const { signal } = latestRun
  // An earlier result must not stand beside files that it is not about.
  output.replaceChildren()
  progress.hidden = inputs.every(({ id }) => filesOf(id).length === 0)
  if (progress.hidden) return
  const view = await judge(signal)
  if (signal.aborted) return
  progress.hidden = true
  output.innerHTML = String(view)
}

form.addEventListener('change', update)
// Enter in the quorum would load the page again, and lose the files.
form.addEventListener('submit', (event) => event.preventDefault())
// A reset empties the inputs after its event, and after Back a browser may fill them with no event at all.
form.addEventListener('reset', () => setTimeout(update))
addEventListener('pageshow', () => setTimeout(update))
