// The programs that run code which they are given: shells, and the interpreters of other languages.
import { readCode } from '../code.ts'
import { resolvePath } from '../paths.ts'
import { readFiles, writeFiles } from './file-effects.ts'
import { type Invocation, mixed, named, type Reader, type Stream } from './invocation.ts'
import { Options } from './options.ts'

/** These print the settings of a shell, and are made to be evaluated. */
const SHELL_SETUP =
  /^\$\((\S*\/)?(ssh-agent|pyenv|rbenv|nodenv|fnm|conda|mamba|micromamba|direnv|brew|opam|mise|starship|zoxide|dircolors|minikube|docker-machine|poetry)\b[^;&|]*\)$/

/** Reports code that came from the network or was decoded. */
export function isForeignCode({ shell, text }: Invocation, code: Stream | undefined): boolean {
  if (code?.downloadedFrom)
    shell.findings.danger('downloaded_code', `${code.downloadedFrom} | ${text}`, [code.downloadedFrom])
  else if (code?.isDecoded) shell.findings.danger('hidden_code', text)
  return code?.downloadedFrom !== undefined || code?.isDecoded === true
}

/** Runs a script file, or the input where none is named. What an earlier command wrote there is read too. */
export function runFile(command: Invocation, path: string | undefined, read: (code: string) => void): undefined {
  const { shell, stdin, substituted } = command
  const isInput = path === undefined || path === '-' || path === '/dev/stdin'
  const code = isInput ? stdin : path.startsWith('<(') ? substituted : shell.files.get(resolvePath(path, shell.folder))
  shell.findings.does('execute')
  if (isForeignCode(command, code)) return
  if (code?.text !== undefined) read(code.text)
  else if (isInput && code && !code.isFile) shell.findings.danger('hidden_code', command.text)
}

function runText(command: Invocation, script: string): Stream | undefined {
  if (SHELL_SETUP.test(script)) return void command.shell.findings.does('execute')
  if (/^\s*(\$\(|`|\$\{?\w+\}?$)/.test(script) && isForeignCode(command, command.substituted)) return undefined
  return command.shell.script(script, command.stdin)
}

const shell: Reader = (command) => {
  const options = new Options(command.args, '-o -O --rcfile --init-file', true)
  const [first, ...rest] = options.operands
  if (options.has('-n --version') && !options.has('-c')) return void command.shell.findings.does('read')
  if (!options.has('-c --command'))
    return runFile(command, options.has('-s') ? undefined : first, (code) => command.shell.script(code))
  // Plain arguments are put in for `$1` and `$@`. Others stay unknown, since they would be read as code.
  const given =
    rest.length > 0 && rest.length <= 10 && rest.every((arg) => /^[\w./*~-]{1,200}$/.test(arg)) ? rest : undefined
  const script = (first ?? '').replace(
    /\$([\d@])/g,
    (written, name) => (name === '@' ? given?.slice(1).join(' ') : given?.[Number(name)]) ?? written,
  )
  return runText(command, script)
}

const windowsShell: Reader = (command) => {
  const { args, shell, text } = command
  if (args.some((arg) => /^-e(c|nc\w*)?$/i.test(arg))) return void shell.findings.danger('hidden_code', text)
  const at = args.findIndex((arg) => /^(\/[ck]|-c(ommand)?)$/i.test(arg))
  if (at < 0) return void shell.findings.does('execute')
  return shell.script(
    args
      .slice(at + 1)
      .join(' ')
      .replaceAll('\\', '/'),
  )
}

const interpreter =
  (inline: string, valued = ''): Reader =>
  (command) => {
    const isPython = inline === '-c'
    const options = new Options(command.args, `${inline} ${valued}`, true)
    const read = (code: string): void => readCode(command.shell, code, /^(perl|ruby|php)/.test(command.program))
    const code = options.values(inline)
    const module = isPython ? command.args.indexOf('-m') : -1
    if (module >= 0 && code.length === 0) return command.shell.run(command.args.slice(module + 1), command)
    if (code.length === 0) {
      const [file = '-', ...rest] = options.operands
      // A framework's script, such as `manage.py`, has subcommands of its own.
      if (/(^|\/)(manage\.py|artisan|console|rails|rake)$/.test(file))
        return command.shell.run([file, ...rest], command)
      return runFile(command, file, read)
    }
    if (/^\s*\$\(/.test(code[0] ?? '') && isForeignCode(command, command.substituted)) return undefined
    if (/\b(exec|eval)\b/.test(code.join())) isForeignCode(command, command.stdin)
    if (!isPython && options.has('-i')) writeFiles(command, options.operands)
    read(code.join('\n'))
    return mixed(command.stdin)
  }

const awk: Reader = (command) => {
  const options = new Options(command.args, '-F -v -f')
  const [script = '', ...files] = options.has('-f') ? ['', ...options.operands] : options.operands
  if (/\bsystem\s*\(/.test(script)) readCode(command.shell, script.replace(/\bsystem\s+/g, 'system'))
  if (/\|\s*"(\/bin\/)?(ba)?sh"|\bsystem\s*\(\s*[^"\s]/.test(script))
    command.shell.findings.danger('hidden_code', command.text)
  return mixed(readFiles(command, files), command.stdin)
}

export const INTERPRETERS: [string, Reader][] = [
  ...named('sh bash zsh dash ash ksh mksh fish csh tcsh', shell),
  ...named('cmd powershell pwsh', windowsShell),
  ...named<Reader>('source .', (command) => runFile(command, command.args[0], (code) => command.shell.script(code))),
  ...named<Reader>('eval iex invoke-expression', (command) =>
    command.args.length > 0
      ? runText(command, command.args.join(' '))
      : runFile(command, undefined, (code) => command.shell.script(code)),
  ),
  ['trap', (command) => runText(command, command.args[0]?.replace(/^-\w*$/, '') ?? '')],
  ...named('python pypy py ipython', interpreter('-c', '-m -W -X')),
  ...named('node nodejs tsx ts-node', interpreter('-e -p --eval --print', '-r --require --import --env-file')),
  ...named('ruby perl lua rscript osascript', interpreter('-e -E', '-I -r -M')),
  ['php', interpreter('-r', '-d')],
  ...named('awk gawk mawk nawk', awk),
]
