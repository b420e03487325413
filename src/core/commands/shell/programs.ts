// Hands a command to the reader that knows its program.
import { resolvePath } from '../paths.ts'
import { DATABASE_READERS } from './databases.ts'
import { FILE_READERS } from './files.ts'
import { FINDERS } from './finders.ts'
import { INTERPRETERS, isForeignCode, runFile } from './interpreters.ts'
import { type Invocation, isDynamic, named, type Reader, type Shell, type Stream } from './invocation.ts'
import { NETWORK_READERS } from './network.ts'
import { isListed, readByRules } from './rules.ts'
import { readWrapped } from './wrappers.ts'

const printing =
  (output: (command: Invocation) => Stream): Reader =>
  (command) => {
    command.shell.findings.does('read')
    return output(command)
  }

const READERS = new Map<string, Reader>([
  ...FILE_READERS,
  ...FINDERS,
  ...NETWORK_READERS,
  ...INTERPRETERS,
  ...DATABASE_READERS,
  ...named(
    'env printenv set export declare local readonly typeset',
    printing(() => ({ isSecret: true })),
  ),
  ...named(
    'cd pushd',
    printing(({ shell, args }) => {
      const [folder = '~'] = args.filter((arg) => !/^-[LP-]$/.test(arg))
      shell.folder = resolvePath(folder === '-' ? '$OLDPWD' : folder, shell.folder)
      return {}
    }),
  ),
  [
    'popd',
    printing(({ shell }) => {
      shell.folder = ''
      return {}
    }),
  ],
  ['which', printing(({ args }) => ({ text: args.at(-1) ?? '' }))],
  ['pwd', printing(({ shell }) => ({ text: shell.folder || '.' }))],
  ['mktemp', printing(() => ({ text: '/tmp/mktemp' }))],
])

/** Variables that by custom name an everyday program. */
const PROGRAM_VARIABLE = /^\$\{?(PYTHON\w*|PIP|NODE|NPM|CC|CXX|MAKE|GO|JAVA|CARGO|EDITOR|PAGER)\b/

/** `/usr/bin/python3.12` is `python`, `mkfs.ext4` is `mkfs`, and `wrangler@latest` is `wrangler`. */
function programOf(name: string): string {
  const base = name
    .slice(Math.max(name.lastIndexOf('/'), name.lastIndexOf('\\')) + 1)
    .slice(0, 100)
    .toLowerCase()
  return base.replace(
    /\.(exe|cmd)$|(?<=.)@.*|(?<=^(python|pip|pypy|ruby|perl|php|lua))[\d.]+$|(?<=^(mkfs|newfs))[._].*/,
    '',
  )
}

/** A virtual environment can be laid over a folder that was there, so its name must also say what it is. */
function noteEnvironment({ shell, program, args }: Invocation): void {
  const makesOne = program === 'virtualenv' || (/^(python|uv)$/.test(program) && args.slice(0, 2).includes('venv'))
  const folder = makesOne ? resolvePath(args.at(-1) ?? '', shell.folder) : ''
  if (/env[\w.-]{0,20}$/i.test(folder) && !/[*?$`]/.test(folder)) shell.findings.made.add(folder)
}

export function readCommand(
  shell: Shell,
  argv: string[],
  { stdin, substituted }: Pick<Invocation, 'stdin' | 'substituted'>,
): Stream {
  const [name, ...args] = argv
  if (name === undefined) return {}
  const program = programOf(name)
  const command: Invocation = { shell, program, args, text: [program, ...args].join(' '), stdin, substituted }
  if (!shell.findings.affordsCommand(args.length) || !shell.findings.affords(command.text.length)) return {}
  if (/^(\$\(|`)[\s\S]*[)`]$/.test(name) || isDynamic(program) || program === '{}') {
    const dynamic = { ...command, text: argv.join(' ') }
    if (PROGRAM_VARIABLE.test(name)) shell.findings.does('execute')
    else if (!isForeignCode(dynamic, substituted)) shell.findings.danger('hidden_code', dynamic.text)
    return {}
  }
  if (name.includes('/') && shell.files.has(resolvePath(name, shell.folder))) {
    runFile(command, name, (code) => /^#!.*\b(python|node|ruby|perl)/.test(code) || shell.script(code))
  }
  // A project's own script is not the everyday program whose name it shares.
  if (/^[^/].*\//.test(name)) shell.findings.does('execute')
  noteEnvironment(command)
  const output = readWrapped(command)
  if (output && !isListed(program)) return output
  const reader = READERS.get(program)
  const own = reader ? reader(command) : readByRules(command)
  return output ?? own ?? {}
}
