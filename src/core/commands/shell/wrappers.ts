// Finds the command that a wrapper such as `sudo` or `docker exec` runs.
import { groupBy } from '../../group.ts'
import { WRAPPERS, type Wrapper } from '../tables/wrappers.ts'
import { type Invocation, named, type Stream } from './invocation.ts'
import { Options } from './options.ts'

const BY_NAME = groupBy(
  WRAPPERS.flatMap((wrapper) => named(wrapper.names, wrapper)),
  ([name]) => name,
)

/** What follows the wrapper's subcommand, options and operands, or undefined under another subcommand. */
function wrapped(args: string[], { after = [''], valued = '', script = '', skips = 0 }: Wrapper): string[] | undefined {
  const operandsOf = (words: string[]): string[] => new Options(words, `${valued} ${script}`, true).operands
  for (const subcommand of after) {
    let rest: string[] | undefined = operandsOf(args)
    for (const word of subcommand.split(' ').filter(Boolean)) {
      if (rest?.[0] !== word) rest = undefined
      else if (skips >= 0) rest = operandsOf(rest.slice(1))
    }
    if (rest) return skips > 0 ? operandsOf(rest.slice(skips)) : rest
  }
  return undefined
}

/** Reads the wrapped command and gives its output, or undefined where the program wraps none. */
export function readWrapped(command: Invocation): Stream | undefined {
  const { program, args, shell } = command
  if (program === 'command' && /^-[vV]$/.test(args[0] ?? '')) return shell.run(['which', ...args.slice(1)], command)
  for (const [, wrapper] of BY_NAME.get(program) ?? []) {
    const rest = wrapped(args, wrapper)
    if (!rest) continue
    const takesLate = /^(su|runuser|script|flock|ansible|nix-shell|git)$/.test(program)
    const [script] = new Options(args, `${wrapper.valued} ${wrapper.script}`, !takesLate).values(wrapper.script ?? '')
    if (script !== undefined) return shell.script(takesLate ? script : [script, ...rest].join(' '), command.stdin)
    if (wrapper.onlyScript) continue
    const start = rest.findIndex((word) => !/^(\w+=|-$)/.test(word))
    if (start < 0) continue
    const argv = rest.slice(start)
    return wrapper.joins ? shell.script(argv.join(' '), command.stdin) : shell.run(argv, command)
  }
  return undefined
}
