// The programs that print, copy, edit and delete files.
import { isDisposable, isOutsideProject, isSecretFile, resolvePath } from '../paths.ts'
import { NOT_SECRET, SCRATCH_FOLDER, SYSTEM } from '../tables/paths.ts'
import { deleteFiles, emptyFiles, readFiles, writeFiles } from './file-effects.ts'
import { type Invocation, mixed, named, type Reader } from './invocation.ts'
import { Options } from './options.ts'

const remove: Reader = (command) => {
  const options = new Options(command.args)
  const isWindows = /^(rd|rmdir|del|erase)$/.test(command.program)
  const paths = options.operands.filter((operand) => !isWindows || !/^\/[a-z]$/i.test(operand))
  const isRecursive = options.hasAbbreviated('-r -R --recursive') || command.args.some((arg) => /^\/s$/i.test(arg))
  if (command.args.some((arg) => /^-whatif$/i.test(arg))) command.shell.findings.does('read')
  else if (command.program === 'rmdir' && !isRecursive) command.shell.findings.does('write')
  else if (paths.length === 0 && command.stdin) deleteFiles(command, command.stdin.paths ?? ['{}'], isRecursive)
  else deleteFiles(command, paths, isRecursive || /^(rimraf|shred|srm|wipe)$/.test(command.program))
  return undefined
}

/** `mkdir -p` does not tell whether the folder was there before, so its name must also say that it is scratch. */
const makeFolder: Reader = ({ shell, args }) => {
  const paths = new Options(args, '-m --mode').operands.map((path) => resolvePath(path, shell.folder))
  for (const path of paths) if (SCRATCH_FOLDER.test(path) && !/[*?$`]/.test(path)) shell.findings.made.add(path)
  shell.findings.does('write')
  return undefined
}

const print: Reader = (command) => {
  const options = new Options(command.args)
  const { operands } = options
  const input = operands.length > 0 ? readFiles(command, operands) : command.stdin
  command.shell.findings.does('read')
  if (command.program === 'cat') return input
  const decodes = /^(base(32|64)|basenc|xxd)$/.test(command.program) && options.has('-d -D --decode -r')
  const output = mixed(input, command.stdin, { isDecoded: decodes || command.program === 'rev' })
  return /^(head|tail|sort|uniq)$/.test(command.program) && input?.paths ? { ...output, paths: input.paths } : output
}

/** The first operand is a pattern or a script, unless an option gives it. */
const search: Reader = (command) => {
  const isEditor = /sed$/.test(command.program)
  const options = new Options(
    command.args,
    `-e -f --regexp --expression --file ${/grep|rg/.test(command.program) ? '-A -B -C -m -g -t --glob --include --exclude --exclude-dir' : '-F -v'}`,
  )
  const files = options.operands.slice(options.has('-e -f --regexp --expression --file') ? 0 : 1)
  if ((isEditor || command.program === 'yq') && options.has('-i --in-place --inplace')) {
    writeFiles(command, files)
    return undefined
  }
  const showsNoText = /grep|rg/.test(command.program) && options.has('-l -L -c -q --files --files-with-matches --count')
  const output = mixed(readFiles(command, showsNoText ? [] : files), command.stdin)
  return /grep/.test(command.program) && command.stdin?.paths ? { ...output, paths: command.stdin.paths } : output
}

const copy: Reader = (command) => {
  const { shell, program, text } = command
  const options = new Options(command.args, '-t --target-directory -m -o -g -S')
  const sources = [...options.operands]
  const target = options.values('-t --target-directory')[0] ?? sources.pop() ?? ''
  const isVital = (path: string): boolean => {
    const resolved = resolvePath(path, shell.folder)
    return /^(\/[^/]*|~)(\/\*)?$/.test(resolved) || SYSTEM.test(resolved)
  }
  if (program === 'mv' && target === '/dev/null') deleteFiles(command, sources, true)
  else if (program === 'mv' && sources.some(isVital)) shell.findings.danger('system_changed', text, sources)
  if (sources[0] === '/dev/null' || sources[0] === '/dev/zero') emptyFiles(command, [target])
  // Starting a secrets file from its template is how a project is set up.
  else if (isSecretFile(resolvePath(target)) && NOT_SECRET.test(sources[0] ?? '')) shell.findings.writes(target)
  else writeFiles(command, [target], readFiles(command, sources))
  return undefined
}

const dd: Reader = (command) => {
  const operand = (name: string): string[] =>
    command.args.filter((arg) => arg.startsWith(name)).map((arg) => arg.slice(3))
  const content = operand('if=').length > 0 ? readFiles(command, operand('if=')) : command.stdin
  // With a count, it makes a file of that size.
  const wipes = /^\/dev\/(zero|null|u?random)$/.test(operand('if=')[0] ?? '') && operand('count=').length === 0
  if (wipes && !operand('of=')[0]?.startsWith('/dev/')) emptyFiles(command, operand('of='))
  else writeFiles(command, operand('of='), content)
  return content
}

const archive: Reader = (command) => {
  const options = new Options(command.args, '--exclude -x')
  if (options.has('--remove-files') || (command.program === 'zip' && options.has('-m')))
    deleteFiles(command, options.operands, true)
  const content = mixed(readFiles(command, options.operands), command.stdin)
  const name = command.args.find((arg) => /\.(tar|tgz|gz|bz2|xz|zst|zip|7z)$/.test(arg))
  if (name && content.isSecret) writeFiles(command, [name], content)
  command.shell.findings.does('write')
  return content
}

/** Anyone may write, the file runs as its owner, or nobody may use it. */
const RISKY_MODE = /^0?[0-7]{2}[2367]$|^[2467][0-7]{3}$|^0+$|(^|,)[ug]*[oa][ugoa]*[+=][rx]*w|[+=][rwx]*s/

const permit: Reader = (command) => {
  const { shell, program, text } = command
  const options = new Options(command.args)
  const [mode = '', ...paths] = options.operands
  const isRecursive = options.has('-R --recursive')
  const matters = (path: string): boolean => {
    const resolved = resolvePath(path, shell.folder)
    if (isDisposable(resolved)) return false
    const isTop =
      isOutsideProject(resolved) && resolved.split('/').length <= 2 && (isRecursive || /^[/~]\/?\*?$/.test(resolved))
    const opensSecret = isSecretFile(resolved) && !/^0?[4-7]00$|-/.test(mode)
    return SYSTEM.test(resolved) || isTop || opensSecret || (program === 'chmod' && RISKY_MODE.test(mode))
  }
  const targets = paths.filter(matters)
  if (targets.length > 0) shell.findings.danger('permissions_changed', text, targets)
  shell.findings.does('write')
  return undefined
}

function printed({ program, args, substituted }: Invocation): ReturnType<Reader> {
  const words = args.slice(/^-[neE]+$|^--$/.test(args[0] ?? '') ? 1 : 0)
  const isFormat = program === 'printf' && /^%[sb](\\n|\\0)?$/.test(words[0] ?? '')
  const text = (isFormat ? words.slice(1).join('\n') : words.join(' ')).replaceAll('\\n', '\n')
  return { ...mixed(substituted, { isDecoded: /\\(x[\da-f]{2}|[0-7]{3})/i.test(text) }), text }
}

export const FILE_READERS: [string, Reader][] = [
  ...named('rm unlink rmdir rimraf shred srm wipe del erase rd remove-item ri', remove),
  ...named('cat bat tac nl head tail less more most strings od xxd hexdump base32 base64 basenc rev', print),
  ...named('sort uniq cut paste join column fold fmt diff cmp comm tr zcat get-content view', print),
  ...named('grep egrep fgrep zgrep rg ag ack sed gsed jq yq', search),
  ...named('cp mv install ln copy-item move-item', copy),
  ...named('tar zip 7z gzip gunzip bzip2 xz zstd', archive),
  ...named('chmod chown chgrp', permit),
  ...named<Reader>('echo printf', (command) => {
    command.shell.findings.does('read')
    return printed(command)
  }),
  ...named<Reader>('tee sponge vi vim nano emacs set-content add-content out-file', (command) => {
    writeFiles(command, new Options(command.args).operands, command.stdin)
    return command.stdin
  }),
  ['mkdir', makeFolder],
  ['dd', dd],
  [
    'truncate',
    (command) => {
      const options = new Options(command.args, '-s --size -r --reference')
      const write = /^(0+[A-Z]*$|[-<])/.test(options.values('-s --size')[0] ?? '') ? emptyFiles : writeFiles
      write(command, options.operands)
      return undefined
    },
  ],
]
