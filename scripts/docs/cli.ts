import type { Argument, Command, Option } from 'commander'
import { connected } from '../../src/cli/options.ts'
import { createProgram } from '../../src/cli/program.ts'
import { API_PAGE } from './api.ts'
import { COMMAND_ROUTES } from './command-routes.ts'
import type { Reference } from './fields.ts'
import { anchorOf, code, literal, page, sentence, series, table } from './markdown.ts'
import { nameOf, routeGroups } from './routes.ts'

export const CLI_PAGE = 'cli.md'
const HEADS = ['Description', 'Default']
/** Help text gives a default that is no plain value in this form. */
const STATED_DEFAULT = / \(default: (.+)\)$/

const INTRODUCTION = `\`\`\`sh
export EGRET_URL=https://egret.example/t/acme EGRET_API_KEY=egk_…
egret approvals list --json
\`\`\`

Where the package is installed the command is \`npx egret\`, and in a checkout \`npm run -s egret --\`. Each command has
\`--help\`. A result goes to standard output, and errors and remarks go to standard error. The exit code is 0 for success,
1 for a failure or a refusal, and 2 for misuse.

A command that *connects* to a gateway takes these flags. Prefer the variables, since other users of a machine can see a
flag. The URL must be https, or on this machine. The operator's key serves wherever \`admin\` does.`

const CONNECTION = connected(createProgram(), 'any', '').options

const fullName = (command: Command): string => (command.parent ? `${fullName(command.parent)} ` : '') + command.name()

/** A command that only holds others has no part of its own. */
function runnable(command: Command): Command[] {
  const isGroup = command.commands.length > 0 && command.options.length === 0
  return [...(isGroup ? [] : [command]), ...command.commands.flatMap(runnable)]
}

/** What `--help` says after the flags. */
function afterword(command: Command): string {
  let text = ''
  const write = (part: string): string => (text += part)
  ;(command as unknown as NodeJS.EventEmitter).emit('afterHelp', { error: false, command, write })
  return text.trim().replaceAll('\n', ' ')
}

function row(reference: Reference, command: Command, name: string, given: Option | Argument): string[] {
  const help = reference.described(given.description, `${CLI_PAGE}: ${fullName(command)}: ${name}`)
  const choices = given.argChoices ? ` One of ${series(given.argChoices.map(code), 'or')}.` : ''
  const isRequired = 'mandatory' in given ? given.mandatory : given.required
  const fallback = given.defaultValue === undefined ? STATED_DEFAULT.exec(help)?.[1] : code(String(given.defaultValue))
  return [code(name), sentence(help.replace(STATED_DEFAULT, '')) + choices, isRequired ? 'required' : (fallback ?? '')]
}

function rolesOf(reference: Reference, command: Command): string {
  if (!command.options.some(({ long }) => long === '--api-key')) return ''
  const name = COMMAND_ROUTES[fullName(command).replace('egret ', '')]
  const routes = Object.values(routeGroups).flat()
  const roles = routes.find((route) => nameOf(route) === name)?.roles
  if (!name || !roles) reference.missing.push(`${CLI_PAGE}: ${fullName(command)}: its route, in command-routes.ts`)
  return `It connects as ${series((roles ?? []).map(code), 'or')}, to [${code(name ?? '')}](${API_PAGE}${anchorOf(name ?? '')}).`
}

function commandPart(reference: Reference, command: Command): string[] {
  const name = fullName(command)
  const isShared = ({ flags, description }: Option): boolean =>
    CONNECTION.some((shared) => shared.flags === flags && shared.description === description)
  const flags = CONNECTION.every(({ flags }) => command.options.some((own) => own.flags === flags && isShared(own)))
    ? command.options.filter((option) => !isShared(option))
    : command.options
  const rows = [
    ...command.registeredArguments.map((argument) => row(reference, command, argument.name(), argument)),
    ...flags.map((option) => row(reference, command, option.flags, option)),
  ]
  const summary = sentence(reference.described(command.description(), `${CLI_PAGE}: ${name}`))
  const inherited = command.parent?.parent && command.parent.options.length > 0 ? fullName(command.parent) : ''
  const facts = [summary, rolesOf(reference, command), afterword(command)]
  return [
    `### ${code(name)}`,
    `\`\`\`text\n${name} ${command.usage()}\n\`\`\``,
    literal(facts.filter(Boolean).join(' ')),
    table(['Argument or flag', ...HEADS], rows),
    inherited && `It also takes the flags of [${code(inherited)}](${anchorOf(inherited)}).`,
  ]
}

export function cliPage(reference: Reference): string {
  const program = createProgram()
  const groups = Map.groupBy(program.commands, (command) => command.helpGroup().replace(/:$/, ''))
  const contents = program.commands
    .flatMap(runnable)
    .map((command) => [`[${code(fullName(command))}](${anchorOf(fullName(command))})`, command.description()])
  return page('The `egret` command', 'the commands in `src/cli/commands`', [
    INTRODUCTION,
    table(
      ['Flag', ...HEADS],
      CONNECTION.map((option) => row(reference, program, option.flags, option)),
    ),
    table(['Command', 'Description'], contents),
    ...Array.from(groups, ([title, commands]) => [
      `## ${title}`,
      ...commands.flatMap(runnable).flatMap((command) => commandPart(reference, command)),
    ]).flat(),
  ])
}
