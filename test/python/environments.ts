// Python and the real packages, from conda-forge into .python/. Each framework has an environment of its own, because
// conda-forge's langsmith, which LangGraph needs, rules out this release of openai-agents.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../../src/cli/package-root.ts'

const SHARED = ['python=3.12', 'mcp=1.28.1']
const PACKAGES = {
  'openai-agents': [...SHARED, 'openai-agents=0.10.5'],
  langgraph: [...SHARED, 'langgraph=1.1.3', 'langchain-openai=1.1.11'],
}

export type Environment = keyof typeof PACKAGES

const prefixOf = (name: string) => join(PACKAGE_ROOT, '.python', name)
export const pythonOf = (name: Environment) => join(prefixOf(name), 'bin/python')

export default function install(): void {
  for (const [name, packages] of Object.entries(PACKAGES)) {
    // Written last, so an interrupted or outdated install is done again.
    const note = join(prefixOf(name), 'installed.txt')
    if (existsSync(note) && readFileSync(note, 'utf8') === packages.join('\n')) continue
    rmSync(prefixOf(name), { recursive: true, force: true })
    console.error(`Installing ${packages.join(', ')} from conda-forge into .python/${name}`)
    const flags = ['--yes', '--quiet', '--prefix', prefixOf(name), '--override-channels', '--channel', 'conda-forge']
    const { error, status } = spawnSync('micromamba', ['create', ...flags, ...packages], { stdio: 'inherit' })
    if (error)
      throw new Error(
        'The Python tests need micromamba. Install it (https://mamba.readthedocs.io), and run them again.',
      )
    if (status !== 0) throw new Error(`micromamba could not install .python/${name}.`)
    writeFileSync(note, packages.join('\n'))
  }
}
