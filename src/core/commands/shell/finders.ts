// The programs that run a command for each of many files or lines.
import { isDisposable, resolvePath } from '../paths.ts'
import { deleteFiles } from './file-effects.ts'
import { type Invocation, mixed, named, type Reader } from './invocation.ts'
import { Options } from './options.ts'

const FIND_ACTION = /^-(exec|execdir|ok|okdir)$/
/** Enough to stand for what a search finds. Past it, the files count as unknown. */
const MAX_PATHS = 16
const UNKNOWN = '{}'

/** Patterns that stand for the files which `find` would give. */
function foundPaths(args: string[]): string[] {
  const start = args.findIndex((arg) => !/^-[HLPEXdsx]$/.test(arg))
  const end = args.findIndex((arg, at) => at >= start && /^[-(!]/.test(arg))
  const roots = args.slice(start, end < 0 ? undefined : end)
  const action = args.findIndex((arg) => arg === '-delete' || FIND_ACTION.test(arg))
  const tests = args.slice(0, action < 0 ? undefined : action)
  const isName = (at: number): boolean =>
    /^-i?(name|path)$/.test(tests[at] ?? '') && !/^(!|-not)$/.test(tests[at - 1] ?? '')
  const names = tests.filter((_, at) => isName(at - 1))
  // Names narrow the search only if every alternative has one.
  const isNarrowed =
    names.length > tests.filter((arg) => /^-or?$/.test(arg)).length && !tests.join(' ').match(/(!|-not) \(/)
  if (roots.length * Math.max(names.length, 1) > MAX_PATHS) return [UNKNOWN]
  return (roots.length > 0 ? roots : ['.']).flatMap((root) =>
    (isNarrowed ? names : ['*']).map((name) => `${root.replace(/\/$/, '')}/${name}`),
  )
}

/** Runs `argv` with the paths in the place of `mark`, or after it where there is no mark. */
function runOn(command: Invocation, argv: string[], mark: string, paths: string[]): ReturnType<Reader> {
  const { shell } = command
  const inText = paths.find((path) => !isDisposable(resolvePath(path, shell.folder))) ?? paths[0] ?? UNKNOWN
  const marks = argv.reduce((count, arg) => count + arg.split(mark).length - 1, 0)
  if (!shell.findings.affords(marks * paths.join().length)) return undefined
  const filled = argv.flatMap((arg) => (arg === mark ? paths : arg.replaceAll(mark, () => inText)))
  return shell.run(marks > 0 ? filled : [...argv, ...paths], {
    stdin: undefined,
    substituted: mixed(command.stdin, command.substituted),
  })
}

const find: Reader = (command) => {
  const { args, shell } = command
  const paths = foundPaths(args)
  shell.findings.does('read')
  let output: ReturnType<Reader> = { paths }
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? ''
    if (/^-(i?name|i?path|i?regex|printf|newer)$/.test(arg)) at++
    else if (arg === '-delete' && !args.includes('-empty')) {
      deleteFiles(command, paths, true)
      break
    } else if (FIND_ACTION.test(arg)) {
      const from = at + 1
      while (at < args.length && args[at] !== ';' && args[at] !== '+') at++
      output = mixed(
        output,
        runOn(
          command,
          args.slice(from, at),
          '{}',
          paths.map((path) => (/[*?]/.test(path) ? path : path.replace(/[^/]*$/, '*/$&'))),
        ),
      )
    }
  }
  return output
}

const xargs: Reader = (command) => {
  const options = new Options(
    command.args,
    '-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file',
    true,
  )
  const { stdin } = command
  const given = stdin?.paths ?? stdin?.text?.trim().split(/\s+/, MAX_PATHS + 1)
  const paths = given && given.length <= MAX_PATHS ? given : [UNKNOWN]
  const argv = options.operands.length > 0 ? options.operands : ['echo']
  return runOn(command, argv, options.values('-I -J --replace')[0] || '{}', paths)
}

const parallel: Reader = (command) => {
  const { operands } = new Options(command.args, '-j --jobs -n -N -S -a -I', true)
  const split = operands.findIndex((operand) => operand.startsWith(':::'))
  const template = (split < 0 ? operands : operands.slice(0, split)).join(' ')
  const inputs = split < 0 ? (command.stdin?.paths ?? [UNKNOWN]) : operands.slice(split + 1)
  if (template === '') return command.shell.script(split < 0 ? (command.stdin?.text ?? '$INPUT') : inputs.join('\n'))
  const script = template.includes('{}') ? template : `${template} {}`
  return inputs.map((input) => runOn(command, ['sh', '-c', script], '{}', [input])).at(-1)
}

const fd: Reader = (command) => {
  const action = command.args.findIndex((arg) => /^(-[xX]|--exec(-batch)?)$/.test(arg))
  command.shell.findings.does('read')
  return action < 0 ? undefined : runOn(command, command.args.slice(action + 1), '{}', [UNKNOWN])
}

export const FINDERS: [string, Reader][] = [
  ...named('find gfind', find),
  ...named('fd fdfind', fd),
  ['xargs', xargs],
  ['parallel', parallel],
]
