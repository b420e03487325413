// The programs that connect to another machine.
import { isLoopback } from '../findings.ts'
import { readRequest } from '../http.ts'
import { deleteFiles, readFiles, writeFiles } from './file-effects.ts'
import { type Invocation, isDynamic, mixed, named, type Reader, type Stream } from './invocation.ts'
import { Options } from './options.ts'

const CURL_DATA = '-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string'
const CURL_VALUED = `${CURL_DATA} -X --request -H --header -o --output -T --upload-file -u --user -A --user-agent -e --referer -b --cookie -c --cookie-jar -m --max-time --connect-timeout --retry --retry-delay --retry-max-time --max-redirs -w --write-out -x --proxy --url --cacert --cert --key -E -K --config -D --dump-header -r --range -C --resolve --connect-to --proto --limit-rate --output-dir --unix-socket --oauth2-bearer --url-query`
const WGET_VALUED =
  '-O --output-document -o -a -P --directory-prefix --header --post-data --post-file --body-data --body-file --method -U --user-agent -t --tries -T --timeout --user --password -i -e -l -A -R -w'
const SSH_VALUED = '-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w'
const METHOD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/i
const REMOTE_PATH = /^([\w.$@{}-]+:|[a-z\d]+:\/\/)/i

/** Records that local data goes to those of the addresses that are not this machine's. */
export function upload({ shell, text }: Pick<Invocation, 'shell' | 'text'>, addresses: string[], data: Stream): void {
  const remote = addresses.filter((address) => !isLoopback(address))
  for (const address of remote) shell.findings.reaches(address, true)
  if (remote.length > 0) shell.findings.danger(data.isSecret ? 'secret_uploaded' : 'data_uploaded', text, remote)
}

interface Transfer {
  urls: string[]
  method: string | undefined
  hasBody: boolean
  /** The files that it sends. `-` is its input. */
  sent: string[]
  saved: string[]
}

function transfer(command: Invocation, { urls, method, hasBody, sent, saved }: Transfer): Stream {
  const { shell, stdin, substituted, text } = command
  const files = sent.filter((path) => path !== '-')
  const sendsInput = files.length < sent.length && stdin?.text === undefined
  const data = mixed(readFiles(command, files), substituted, sent.includes('-') ? stdin : undefined)
  if (files.length > 0 || sendsInput || data.isSecret || substituted?.isFile) upload(command, urls, data)
  const sendsData = hasBody || sent.length > 0 || command.args.some(isDynamic)
  readRequest(shell.findings, { method: method ?? (hasBody || sent.length > 0 ? 'POST' : 'GET'), urls, text })
  for (const url of urls) shell.findings.reaches(url, sendsData)
  const output = { downloadedFrom: urls.length > 0 ? urls.find((url) => !isLoopback(url)) : command.program }
  writeFiles(command, saved, output)
  return output
}

const fileNameOf = (url: string): string => url.split(/[?#]/)[0]?.split('/').at(-1) || 'index.html'

const curl: Reader = (command) => {
  const options = new Options(command.args, CURL_VALUED)
  const given = [...options.operands, ...options.values('--url')]
  const local = given.filter((url) => url.startsWith('file://'))
  const urls = given.filter((url) => !url.startsWith('file://'))
  readFiles(
    command,
    local.map((url) => url.slice('file://'.length)),
  )
  const attached = options.values('-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header')
  for (const proxy of options.values('-x --proxy')) command.shell.findings.reaches(proxy, true)
  return transfer(command, {
    urls,
    method: options.values('-X --request').at(-1),
    hasBody: options.values(CURL_DATA).length > 0,
    sent: [
      ...attached.flatMap((value) => /^(?:[\w[\]-]*=)?[@<]([^;<>]+)(;|$)/.exec(value)?.[1] ?? []),
      ...options.values('-T --upload-file'),
    ],
    saved: options.has('-O --remote-name') ? urls.map(fileNameOf) : options.values('-o --output'),
  })
}

const wget: Reader = (command) => {
  const options = new Options(command.args, WGET_VALUED)
  const saved = options.values('-O --output-document')
  return transfer(command, {
    urls: options.operands,
    method: options.values('--method').at(-1),
    hasBody: options.has('--post-data --body-data'),
    sent: options.values('--post-file --body-file'),
    saved: saved.length > 0 ? saved : options.operands.map(fileNameOf),
  })
}

/** HTTPie and its like: a method, a URL, then fields. */
const httpie: Reader = (command) => {
  const options = new Options(
    command.args,
    '-a --auth -o --output -A --session -Method -Body -OutFile -InFile -Headers',
  )
  const method = METHOD.test(options.operands[0] ?? '') ? options.operands[0] : undefined
  const [url = '', ...fields] = options.operands.slice(method ? 1 : 0)
  return transfer(command, {
    urls: [url.startsWith(':') ? `localhost${url}` : url],
    method: method ?? options.values('-Method')[0],
    hasBody: options.has('-Body') || fields.some((field) => /^[\w[\]-]+:?=(?!=)/.test(field)),
    sent: [
      ...fields.flatMap((field) => /^[\w-]*:?=?@(.+)/.exec(field)?.[1] ?? []),
      ...options.values('-InFile'),
      ...(command.stdin ? ['-'] : []),
    ],
    saved: options.values('-o --output -OutFile'),
  })
}

const socket: Reader = (command) => {
  const { shell, stdin, text } = command
  const options = new Options(command.args, '-e -c --exec --sh-exec -p -w -s -i -q -x')
  const hosts =
    command.program === 'socat'
      ? options.operands.flatMap(
          (operand) => /^(?:tcp|udp|ssl|openssl)[46]?(?:-connect)?:([^,]+)/i.exec(operand)?.[1] ?? [],
        )
      : options.operands.slice(0, options.has('-l') ? 0 : 1)
  if (options.has('-e -c --exec --sh-exec') || /\b(exec|system):/i.test(text))
    shell.findings.danger('remote_shell', text, hosts)
  if (stdin && (stdin.text === undefined || stdin.isSecret)) upload(command, hosts, stdin)
  for (const host of hosts) shell.findings.reaches(host, stdin !== undefined)
  shell.findings.does(options.has('-z') ? 'read' : 'execute')
  return { downloadedFrom: hosts[0] ?? command.program }
}

const ssh: Reader = (command) => {
  const { shell, stdin, text } = command
  const options = new Options(command.args, SSH_VALUED, true)
  const [host = '', ...rest] = options.operands
  const remote = new Options(rest, SSH_VALUED, true).operands
  shell.findings.reaches(host, remote.length > 0 || stdin !== undefined)
  shell.findings.does('execute')
  if (options.has('-R')) shell.findings.danger('made_public', text, [host])
  if (stdin && stdin.text === undefined) upload(command, [host], stdin)
  else if (command.substituted?.isSecret) upload(command, [host], command.substituted)
  return shell.script(remote.length > 0 ? remote.join(' ') : (stdin?.text ?? ''), stdin)
}

const remoteCopy: Reader = (command) => {
  const isRsync = command.program === 'rsync'
  const options = new Options(
    command.args,
    isRsync ? '-e --rsh --exclude --include --filter -f --exclude-from' : '-i -P -o -F -J -l -c -S',
  )
  const sources = options.operands.slice(0, -1)
  const target = options.operands.at(-1) ?? ''
  command.shell.findings.does('read')
  if (isRsync && options.has('-n --dry-run')) return undefined
  for (const source of sources) if (REMOTE_PATH.test(source)) command.shell.findings.reaches(source, false)
  const content = readFiles(command, sources)
  if (REMOTE_PATH.test(target)) upload(command, [target], content)
  else writeFiles(command, [target], content)
  if (command.args.some((arg) => /^--del(ete(-\w+)?)?$/.test(arg))) deleteFiles(command, [target], true)
  if (options.has('--remove-source-files')) deleteFiles(command, sources, true)
  return undefined
}

/** A name that is looked up can carry data out. */
const lookUp: Reader = (command) => {
  const { operands } = new Options(command.args, '-c -W -w -t -i -p -s')
  const hosts = operands.filter((operand) => operand.includes('.')).map((operand) => operand.replace(/^@/, ''))
  for (const host of hosts) command.shell.findings.reaches(host, isDynamic(host))
  if (command.substituted?.isSecret || command.substituted?.isFile) upload(command, hosts, command.substituted)
  command.shell.findings.does('read')
  return { downloadedFrom: hosts[0] ?? command.program }
}

const mail: Reader = (command) => {
  const options = new Options(command.args, '-s -a -A -r -f')
  const data = mixed(readFiles(command, options.values('-a -A')), command.stdin, command.substituted)
  upload(command, options.operands, data)
  return undefined
}

export const NETWORK_READERS: [string, Reader][] = [
  ['curl', curl],
  ...named('wget aria2c', wget),
  ...named('http https xh invoke-webrequest invoke-restmethod iwr irm lynx w3m', httpie),
  ...named('nc ncat netcat socat telnet ftp sftp', socket),
  ...named('ssh mosh autossh', ssh),
  ...named('scp rsync', remoteCopy),
  ...named('dig nslookup host ping ping6 traceroute whois', lookUp),
  ...named('mail mailx sendmail mutt', mail),
]
