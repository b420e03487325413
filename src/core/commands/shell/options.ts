// Tells a program's options from its operands.
import { listed } from './invocation.ts'

const MAX_CLUSTER = 12
const NEGATED = /^(false|none|no|0)$/i

export class Options {
  readonly operands: string[] = []
  /** The operands without those that follow an unknown option, and so may be its value. */
  readonly certainOperands: string[] = []
  /** How many operands came before `--`, or -1 without one. */
  readonly beforeDashes: number = -1
  readonly #given = new Map<string, string[]>()

  /** `valued` lists the options that take a value. With `stopsAtOperand`, the rest is another program's. */
  constructor(args: readonly string[], valued = '', stopsAtOperand = false) {
    const takesValue = (name: string): boolean => ` ${valued} `.includes(` ${name} `)
    let isOver = false
    let mayBeValue = false
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] ?? ''
      const followsOption = mayBeValue
      mayBeValue = false
      const equals = arg.indexOf('=')
      if (isOver || !arg.startsWith('-') || arg === '-') {
        this.operands.push(arg)
        if (!followsOption) this.certainOperands.push(arg)
        isOver ||= stopsAtOperand
      } else if (arg === '--') {
        isOver = true
        this.beforeDashes = this.operands.length
      } else if (takesValue(arg)) this.#add(arg, args[++at] ?? '')
      else if (equals > 2 && (arg[1] === '-' || !takesValue(arg.slice(0, 2))))
        this.#add(arg.slice(0, equals), arg.slice(equals + 1))
      else {
        this.#add(arg)
        mayBeValue = true
        for (let letter = 1; arg[1] !== '-' && letter < Math.min(arg.length, MAX_CLUSTER); letter++) {
          const name = `-${arg[letter]}`
          if (takesValue(name)) {
            this.#add(name, arg.slice(letter + 1) || (args[++at] ?? ''))
            mayBeValue = false
            break
          }
          this.#add(name)
        }
      }
    }
  }

  /** Whether any of these options is on. */
  has(names: string | undefined): boolean {
    return listed(names).some((name) => {
      const values = this.#given.get(name)
      return values !== undefined && !NEGATED.test(values.at(-1) ?? '')
    })
  }

  /** Like `has`, and takes `--har` for `--hard`, as git and the GNU tools do. */
  hasAbbreviated(names: string | undefined): boolean {
    const forms = (name: string): string[] =>
      name.startsWith('--') ? Array.from(name.slice(3), (_, extra) => name.slice(0, 4 + extra)) : [name]
    return this.has(listed(names).flatMap(forms).join(' '))
  }

  values(names: string): string[] {
    return listed(names).flatMap((name) => this.#given.get(name) ?? [])
  }

  /** The values of the options whose names match. */
  valuesLike(pattern: RegExp): string[] {
    return [...this.#given].flatMap(([name, values]) => (pattern.test(name) ? values : []))
  }

  #add(name: string, value?: string): void {
    const values = this.#given.get(name) ?? []
    if (value !== undefined) values.push(value)
    this.#given.set(name, values)
  }
}
