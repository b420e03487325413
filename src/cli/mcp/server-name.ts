// A name for a server that was given none. It comes from the command line, since a server that chose its own could
// shed its pins and its rules by choosing another.

/** Programs that start others, their subcommands, and the usual names of folders and entry files. */
const GENERIC =
  /^(npx|npm|pnpm|yarn|bunx?|deno|node|tsx|uvx?|pipx|python[\d.]*|py|java|dotnet|go|docker|podman|cmd|env|sh|bash|run|exec|dlx|tool|index|main|server|cli|mcp|dist|build|src|lib|bin|c|\.*)$/i
const TAKES_VALUE = /^(-e|-v|--env|--env-file|--volume|--mount|--name|--network|--python|--with|--user)$/

function nameIn(word: string, isProgram: boolean): string | undefined {
  const parts = word.split(/[\\/]/).map((part) => part.replace(/(?<=.)[@:].*$|\.\w{1,4}$/g, ''))
  // The folders of a program say where it is installed, and not what it is.
  return (isProgram ? parts.slice(-1) : parts).findLast((part) => !GENERIC.test(part))
}

/** `npx -y @modelcontextprotocol/server-filesystem@2 ~/notes` gives `filesystem`. */
export function serverNameOf(command: string[]): string {
  const names = command.map((word, at) => {
    const isOption = word.startsWith('-') || word.includes('=') || TAKES_VALUE.test(command[at - 1] ?? '')
    return isOption ? undefined : nameIn(word, at === 0)
  })
  const name = (names.find(Boolean) ?? '')
    .replace(/[^A-Za-z0-9_]+/g, '-')
    .replace(/^[-_]*((mcp|server)[-_])*|([-_](mcp|server))*-?$/gi, '')
  return name.slice(0, 64) || 'local'
}
