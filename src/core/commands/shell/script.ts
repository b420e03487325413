// Walks a shell script in the order in which it would run, and keeps track of its variables and its folder.

import {
  type Assignment,
  type Command,
  type For,
  type Function as FunctionNode,
  forEachChild,
  type ParsedScript,
  parse,
  type Redirection,
  type SyntaxNode,
} from 'unbash'
import type { Findings } from '../findings.ts'
import { isDisposable, resolvePath } from '../paths.ts'
import { emptyFiles, readFiles, writeFiles } from './file-effects.ts'
import { type Invocation, mixed, type Shell, type Stream } from './invocation.ts'
import { nestsTooDeeply } from './nesting.ts'
import { readCommand } from './programs.ts'
import { type Expander, expand } from './words.ts'

/** How deep commands may be nested in commands, as with `sudo`, `sh -c` and `$(…)`. */
const MAX_DEPTH = 32
const MAX_RECOVERED_LENGTH = 2048
const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)/
const SECRET_VARIABLE = /SECRET|PASSWORD|PRIVATE_KEY/

export class ScriptReader implements Shell {
  readonly findings: Findings
  readonly files: Map<string, Stream> = new Map()
  folder = ''
  readonly #variables = new Map<string, Stream>()
  /** The names that were assigned, in order, so that a block's own can be forgotten. */
  readonly #assigned: string[] = []
  #depth = 0

  readonly #expander: Expander = {
    variable: (name) => {
      const value = this.#variables.get(name)
      return this.findings.affords(value?.text?.length ?? 0) ? value : undefined
    },
    substitute: (script) => {
      const output = this.#nested(() =>
        script ? this.#apart(() => this.#visit(script, undefined)) : this.#unparsed(''),
      )
      return this.findings.affords(output.text?.length ?? 0) ? output : {}
    },
    search: (node) => forEachChild(node, (child) => this.#visit(child, undefined)),
  }

  constructor(findings: Findings) {
    this.findings = findings
  }

  run(argv: string[], from: Pick<Invocation, 'stdin' | 'substituted'>): Stream {
    return this.#nested(() => readCommand(this, argv, from))
  }

  script(text: string, stdin?: Stream): Stream {
    if (!this.findings.affords(text.length)) return {}
    if (nestsTooDeeply(text)) return this.#unparsed(text)
    return this.#nested(() => {
      const script = parse(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'))
      return this.#apart(() => this.#statements(script, stdin, text))
    })
  }

  #unparsed(text: string): Stream {
    this.findings.danger('unparsed', text)
    return {}
  }

  #nested(read: () => Stream): Stream {
    if (this.#depth >= MAX_DEPTH) return this.#unparsed('')
    this.#depth++
    const output = read()
    this.#depth--
    return output
  }

  /** Reads a part that may not run, or runs in a shell of its own. What it assigns is unknown afterwards. */
  #apart(read: () => Stream, keepsFolder = true): Stream {
    const { folder } = this
    const mark = this.#assigned.length
    const output = read()
    for (const name of this.#assigned.splice(mark)) this.#variables.set(name, mixed(this.#variables.get(name)))
    if (keepsFolder || isDisposable(`${this.folder}/*`)) this.folder = folder
    return output
  }

  #statements(script: ParsedScript, stdin: Stream | undefined, text = ''): Stream {
    if (!script.errors?.length) return this.#children(script, stdin)
    this.#unparsed(text)
    // Recovering from errors is slow, and the call is already known to be unreadable.
    return script.end - script.pos > MAX_RECOVERED_LENGTH ? {} : this.#children(script, stdin)
  }

  #children(node: SyntaxNode, stdin: Stream | undefined): Stream {
    let output: Stream | undefined
    forEachChild(node, (child) => {
      const next = this.#visit(child, stdin)
      output = output ? mixed(output, next) : next
    })
    return output ?? {}
  }

  #visit(node: SyntaxNode, stdin: Stream | undefined): Stream {
    if (!this.findings.affords(1)) return {}
    switch (node.type) {
      case 'Script':
        return this.#statements(node, stdin)
      case 'Command':
        return this.#command(node, stdin)
      case 'Pipeline':
        if (node.commands.length === 1) return this.#children(node, stdin)
        return node.commands.reduce((input, command) => this.#apart(() => this.#visit(command, input)), stdin) ?? {}
      case 'AndOr':
        return node.commands.reduce<Stream>((output, command, at) => {
          const read = (): Stream => this.#visit(command, stdin)
          return mixed(output, node.operators[at - 1] === '||' ? this.#apart(read, false) : read())
        }, {})
      case 'Redirected':
        return this.#redirected(node.redirects, stdin, '…', (input) => this.#visit(node.command, input))
      case 'Subshell':
        return this.#apart(() => this.#children(node, stdin))
      case 'CompoundList':
        return this.#apart(() => this.#children(node, stdin), false)
      case 'For':
        return this.#loop(node, stdin)
      case 'Function':
        return this.#function(node)
      case 'CommandExpansion':
      case 'ProcessSubstitution':
      case 'ArithmeticCommandExpansion':
        return this.#expander.substitute(node.script)
      default:
        return this.#children(node, stdin)
    }
  }

  #set(name: string, value: Stream): void {
    this.#variables.set(name, value)
    this.#assigned.push(name)
  }

  #assign(assignment: Assignment): void {
    const { name, value, append, index } = assignment
    if (value.type === 'ArrayValue' || append || index) {
      this.#set(name, mixed(this.#children(assignment, undefined)))
      return
    }
    const { fields, substituted } = expand(value, this.#expander, true)
    this.#set(name, { ...substituted, text: fields.join(' ') })
  }

  /** The variable stands for the item that is least safe to delete. */
  #loop({ name, wordlist = [], body }: For, stdin: Stream | undefined): Stream {
    const items = wordlist.flatMap((word) => expand(word, this.#expander).fields)
    const kept = items.filter((item) => !isDisposable(resolvePath(item, this.folder)))
    const text = kept.length > 1 ? undefined : (kept[0] ?? items[0])
    return this.#apart(() => {
      this.#set(name.value, text === undefined ? {} : { text })
      return this.#visit(body, stdin)
    }, false)
  }

  /** A function's body is read where it is defined. One that pipes itself into itself is a fork bomb. */
  #function({ name, body }: FunctionNode): Stream {
    const first = 'body' in body && typeof body.body === 'object' ? body.body.commands[0]?.command : undefined
    const callsItself = (node: SyntaxNode): boolean => node.type === 'Command' && node.name?.value === name.value
    if (first?.type === 'Pipeline' && first.commands.every(callsItself)) {
      this.findings.danger('system_stopped', `${name.value} | ${name.value}`)
    }
    return this.#apart(() => this.#visit(body, undefined))
  }

  #command(node: Command, stdin: Stream | undefined): Stream {
    const argv: string[] = []
    let substituted: Stream | undefined
    for (const word of node.name ? [node.name, ...node.args] : []) {
      if (word.type === 'Assignment') {
        this.#assign(word)
        continue
      }
      const expansion = expand(word, this.#expander)
      for (const field of expansion.fields) argv.push(field)
      const next =
        expansion.substituted ??
        (word.parts && /\$/.test(word.text) && SECRET_VARIABLE.test(word.text) ? { isSecret: true } : undefined)
      if (next)
        substituted = substituted
          ? { ...mixed(substituted, next), isFile: substituted.isFile === true || next.isFile === true }
          : next
    }
    if (argv[0] === 'read' || argv[0] === 'unset')
      for (const name of argv.slice(1)) this.#set(name, stdin?.paths ? { paths: stdin.paths } : mixed(stdin))
    const read = (): Stream => {
      for (const part of node.prefix) if (part.type === 'Assignment') this.#assign(part)
      const isSilent = /^(|:|true|cat \/dev\/null|echo -n ?)$/.test(argv.slice(0, 3).join(' '))
      return this.#redirected(node.redirects, stdin, argv.join(' '), (input) =>
        isSilent ? { text: '', isEmpty: true } : this.run(argv, { stdin: input, substituted }),
      )
    }
    this.findings.does('read')
    return node.prefix.length > 0 && node.name ? this.#apart(read, false) : read()
  }

  #redirected(
    redirects: readonly Redirection[],
    stdin: Stream | undefined,
    text: string,
    read: (stdin: Stream | undefined) => Stream,
  ): Stream {
    let input = stdin
    const outputs: { path: string; operator: string }[] = []
    const about = (operator: string, path: string): Pick<Invocation, 'shell' | 'text'> => ({
      shell: this,
      text: `${text.slice(0, 1024)} ${operator} ${path}`,
    })
    for (const redirect of redirects) {
      if (!this.findings.affordsCommand(1)) return {}
      const { operator } = redirect
      const word = redirect.type === 'HereDoc' ? redirect.body : redirect.target
      const { fields, substituted } = word ? expand(word, this.#expander, true) : { fields: [], substituted: undefined }
      const value = fields.join(' ')
      const host = SOCKET.exec(value)?.[1]
      if (redirect.type !== 'Redirect') input = { ...substituted, text: value }
      else if (host) {
        this.findings.reaches(host, true)
        this.findings.danger(
          /^(\w*sh|exec)\b/.test(text) ? 'remote_shell' : 'data_uploaded',
          about(operator, value).text,
          [host],
        )
      } else if (operator === '<')
        input = value.startsWith('<(') ? substituted : readFiles(about(operator, value), [value])
      else if (!/^(\d+|-|>\(.*)$/s.test(value)) outputs.push({ path: value, operator })
    }
    const output = read(input)
    for (const { path, operator } of outputs) {
      const appends = operator.endsWith('>>')
      const earlier = appends ? this.files.get(resolvePath(path, this.folder)) : undefined
      const content = earlier
        ? { ...mixed(earlier, output), text: `${earlier.text ?? ''}\n${output.text ?? ''}` }
        : output
      if (output.isEmpty && !appends) emptyFiles(about(operator, path), [path])
      else writeFiles(about(operator, path), [path], content)
    }
    return output
  }
}
