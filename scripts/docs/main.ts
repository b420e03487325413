// Writes docs/reference from the schemas. With --check it writes nothing, and fails if a page is stale.
// Either way it fails on a field, route, command or flag that has no description.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../../src/cli/package-root.ts'
import { API_PAGE, apiPage } from './api.ts'
import { CLI_PAGE, cliPage } from './cli.ts'
import { EVENTS_PAGE, eventsPage } from './events.ts'
import { Reference } from './fields.ts'
import { PRESETS_PAGE, presetsPage } from './presets.ts'
import { TENANT_FILE_PAGE, tenantFilePage } from './tenant-file.ts'

const FOLDER = join(PACKAGE_ROOT, 'docs/reference')

function fail(heading: string, lines: string[]): void {
  console.error([heading, ...lines].join('\n  '))
  process.exitCode = 1
}

const reference = new Reference()
// The tenant file comes first, since the API's page links to the objects that they share.
const pages = Object.entries({
  [TENANT_FILE_PAGE]: tenantFilePage(reference),
  [API_PAGE]: apiPage(reference),
  [CLI_PAGE]: cliPage(reference),
  [PRESETS_PAGE]: presetsPage(),
  [EVENTS_PAGE]: eventsPage(),
})
const stale = pages.filter(([name, text]) => {
  const file = join(FOLDER, name)
  return !existsSync(file) || readFileSync(file, 'utf8') !== text
})

if (reference.missing.length > 0) {
  fail('These have no description. Give each a .describe(), a summary or help text:', reference.missing)
} else if (!process.argv.includes('--check')) {
  mkdirSync(FOLDER, { recursive: true })
  for (const [name, text] of stale) writeFileSync(join(FOLDER, name), text)
} else if (stale.length > 0) {
  fail(
    'The reference is stale. Run `npm run docs`, and commit:',
    stale.map(([name]) => `docs/reference/${name}`),
  )
}
