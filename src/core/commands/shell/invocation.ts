// One program with its arguments, and what its reader may ask of the shell around it.
import type { Findings } from '../findings.ts'

/** What is known of the text that flows through a pipe, a substitution or a file. */
export interface Stream {
  /** All of it, where the command spells it out. */
  text?: string
  /** It lists files that these paths stand for. */
  paths?: string[]
  /** The command prints nothing, so redirecting it empties a file. */
  isEmpty?: boolean
  isFile?: boolean
  isSecret?: boolean
  /** It came from this address on the network. */
  downloadedFrom?: string | undefined
  isDecoded?: boolean
}

export interface Shell {
  readonly findings: Findings
  /** Where `cd` has led, as `resolvePath` gives it. */
  folder: string
  /** What earlier commands wrote, by resolved path. */
  readonly files: Map<string, Stream>
  /** Reads a command that another one runs. */
  run(argv: string[], from: Pick<Invocation, 'stdin' | 'substituted'>): Stream
  /** Reads a script that a command runs. */
  script(text: string, stdin?: Stream): Stream
}

export interface Invocation {
  shell: Shell
  /** In lower case, without its folder. */
  program: string
  /** Without quotes. What is only known once it runs stays as written: `$NAME`, `$(…)`. */
  args: string[]
  text: string
  stdin: Stream | undefined
  /** What substitutions put into the arguments. */
  substituted: Stream | undefined
}

/** Records what a program does, and gives what it prints. */
export type Reader = (invocation: Invocation) => Stream | undefined

/** What stays true of streams that are mixed or transformed. */
export function mixed(...streams: (Stream | undefined)[]): Stream {
  return {
    isSecret: streams.some((stream) => stream?.isSecret),
    downloadedFrom: streams.find((stream) => stream?.downloadedFrom)?.downloadedFrom,
    isDecoded: streams.some((stream) => stream?.isDecoded),
  }
}

export function isDynamic(word: string): boolean {
  return /\$[\w({@*]|`/.test(word)
}

/** The words of a list that is written with spaces between them. */
export function listed(words = ''): string[] {
  return words.split(/\s+/).filter(Boolean)
}

/** One entry for each of the names. */
export function named<T>(names: string, value: T): [string, T][] {
  return listed(names).map((name) => [name, value])
}
