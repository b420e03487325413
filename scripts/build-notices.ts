// The licences of the libraries that are inside the package's bundles.
import { readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Plugin } from 'esbuild'

export const NOTICES_FILE = 'THIRD-PARTY-NOTICES.txt'

const LIBRARY_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/
const LICENCE_FILE = /^(licen[cs]e|copying|notice)/i

const libraries = new Set<string>()

/** Every build that ships takes this plugin, which notes the libraries that it read. */
export const noteLibraries: Plugin = {
  name: 'note-libraries',
  setup({ initialOptions, onEnd }): void {
    initialOptions.metafile = true
    onEnd(({ metafile }) => {
      for (const input of Object.keys(metafile?.inputs ?? {})) {
        const [folder] = LIBRARY_FOLDER.exec(input.replace(/^\(disabled\):/, '')) ?? []
        if (folder) libraries.add(resolve(initialOptions.absWorkingDir ?? '', folder))
      }
    })
  },
}

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8').trim()
  const { name, version, license, author } = JSON.parse(read('package.json'))
  const texts = readdirSync(folder)
    .filter((file) => LICENCE_FILE.test(file))
    .map(read)
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, and states no licence.`)
  const fallback = `By ${author?.name ?? author ?? 'its authors'}. The package names its licence, and has no file with the text.`
  return `${name} ${version} (${license})\n\n${texts.join('\n\n') || fallback}`
}

/** For the builds that have run in this process. */
export function notices(): string {
  const each = [...new Set(Array.from(libraries, noticeOf))].sort()
  return `${['The files in this folder contain these libraries.', ...each].join(`\n\n${'='.repeat(80)}\n`)}\n`
}
