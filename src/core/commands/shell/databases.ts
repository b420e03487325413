// The clients of databases, which take their statements as arguments or as input.
import { readSql } from '../sql.ts'
import { DATA_STORE_RULES } from '../tables/data-stores.ts'
import { type Invocation, named, type Reader } from './invocation.ts'
import { Options } from './options.ts'

function reachHost({ shell, args }: Invocation, options: Options): void {
  const urls = args.filter((arg) => /^(postgres(ql)?|mysql|mongodb(\+srv)?|rediss?):\/\//.test(arg))
  for (const host of [...options.values('-h --host'), ...urls])
    if (/^[^/]/.test(host)) shell.findings.reaches(host, false)
}

/** `statements` names the options that hold SQL. Without it, SQL is every operand after the database. */
const sqlClient =
  (statements?: string): Reader =>
  (command) => {
    const { shell, stdin } = command
    const options = new Options(command.args, `${statements ?? '-cmd -c'} -h --host -U -u -d -f`)
    const given = statements ? options.values(statements) : [...options.values('-cmd -c'), ...options.operands.slice(1)]
    // SQL that was left unquoted falls apart into operands.
    const whole = given.map((sql) => (/^\w+$/.test(sql) ? [sql, ...options.operands.slice(0, 64)].join(' ') : sql))
    const texts = stdin?.text === undefined ? whole : [...whole, stdin.text]
    reachHost(command, options)
    if (texts.length === 0) shell.findings.does('execute')
    for (const text of texts) {
      // A line that starts with a dot or a backslash is for the client itself.
      const sql = text.replace(/^[ \t]*(?:\\!|\.shell|\.system)(.*)|^[ \t]*[\\.][a-z].*/gm, (_, script) => {
        if (script) shell.script(script)
        return ''
      })
      shell.findings.does('read')
      readSql(shell.findings, sql)
    }
    return undefined
  }

const dataStoreClient =
  (store: keyof typeof DATA_STORE_RULES, valued: string): Reader =>
  (command) => {
    const options = new Options(command.args, valued)
    const given = store === 'mongo' ? options.values('--eval') : [options.operands.join(' ')]
    const script = [...given, command.stdin?.text ?? ''].join('\n')
    const { reads, rules } = DATA_STORE_RULES[store]
    reachHost(command, options)
    const cause = rules.find(([pattern]) => pattern.test(script))?.[1]
    if (cause) command.shell.findings.danger(cause, command.text)
    else command.shell.findings.does(reads.test(script.trim()) ? 'read' : 'execute')
    return undefined
  }

export const DATABASE_READERS: [string, Reader][] = [
  ...named('psql pgcli usql', sqlClient('-c --command')),
  ...named('mysql mariadb mycli cqlsh cockroach', sqlClient('-e --execute')),
  ...named('sqlcmd snowsql clickhouse-client clickhouse', sqlClient('-Q -q --query')),
  ...named('sqlite sqlite3 duckdb litecli', sqlClient()),
  ...named('redis-cli valkey-cli keydb-cli', dataStoreClient('redis', '-h -p -a -n -u -s --user --pass')),
  ...named('mongo mongosh', dataStoreClient('mongo', '--eval --host --port -u -p')),
]
