// The names under which tools take commands. Patterns read a name's lower-case words, joined by spaces.
import type { Cause } from '../causes.ts'
import type { CommandOperation } from '../inspection.ts'

/** These hold a shell command in any tool. */
export const COMMAND_KEY: RegExp =
  /^((shell|bash|sh|cli|exec|terminal|remote|ssh|run|full|start) )?(commands?|cmds?|command (line|string)|cmdline|argv)$|^(bash|shell) (script|code)$/
/** These hold one in a tool that is named like a shell. */
export const SHELL_INPUT_KEY: RegExp = /^(script|code|input|chars|keys|keystrokes|text|line|args|arguments|query|run)$/
export const SHELL_TOOL: RegExp =
  /\b(bash|sh|zsh|shell|terminal|powershell|pwsh|ssh|tmux|cmd|cli|stdin|subprocess|exec|(run|execute) (command|script)s?|(start|interact with) process)\b/
/** A tool that is named after one of these takes its arguments, and may leave the program's name out. */
export const PROGRAM_TOOL: RegExp = /\b(git|gh|kubectl|helm|docker|terraform|aws|gcloud|az|npm|heroku)\b/
export const ARGUMENTS_KEY: RegExp = /^(args|arguments|argv|cli args|command args)$/

export const CODE_KEY: RegExp = /^(code|script|source|python|python code)$/
export const CODE_TOOL: RegExp =
  /\b(python|ipython|jupyter|node|javascript|js|repl|interpreter|eval|(run|execute|exec) (code|cell|script))\b/

export const SQL_KEY: RegExp = /(^| )(sql|ddl)( (query|queries|statements?|text|script|string))?$/
export const QUERY_KEY: RegExp = /^(query|queries|statements?|stmt|command|script|migration|cypher|q|input)$/
export const SQL_TOOL: RegExp =
  /sql|postgres|\b(pg|db|database|d1|bigquery|snowflake|redshift|clickhouse|duckdb|athena|oracle|mariadb|supabase|migration|cypher|(read|write|run|execute) query|^query)\b/
/** SQL beyond doubt, as opposed to a search for the words "delete from list". */
export const SQL_TEXT: RegExp =
  /^\s*(select\s[\s\S]{1,2000}?\sfrom\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s+\S+\s*(;|$|where\s)|(drop|truncate)\s+(table|database|schema)\s+(if\s+exists\s+)?\S+\s*(;|$|cascade)|(alter|create)\s+table\s)/i
/** A terminal may have a database's client open, and then takes that client's language. */
export const CLIENT_INPUTS: [RegExp, client: string][] = [
  [SQL_TEXT, 'psql'],
  [/^\s*((DROP|TRUNCATE|GRANT|REVOKE|ALTER) |DELETE FROM )/, 'psql'],
  [/^\s*db\.[\w.]+\(/, 'mongosh'],
  [/^\s*(flushall|flushdb)\b/i, 'redis-cli'],
]
/** Its text is searched for or talked about, and never run. */
export const SEARCH_TOOL: RegExp = /\b(search|grep|lookup|docs|documentation|explain|suggest|lint|validate)\b/

export const METHOD_KEY: RegExp = /^((http|request) )?(method|verb)$/
export const URL_KEY: RegExp = /^(url|uri|endpoint|path|api path|route)$/
export const ACTION_KEY: RegExp =
  /^(action|operation|op|method|verb|mode|subcommand|command|(action|operation) (type|name))$/
export const TARGET_KEY: RegExp =
  /(^| )(ids?|names?|paths?|key|branch|ref|repo|repository|table|collection|bucket|target|resource|user|username|email)$/

export const PATH_KEY: RegExp =
  /^((file|absolute|relative|notebook|target|source|destination|new|old) )?(paths?|files?|file ?names?|filepath)$|^(source|destination|dest)$/
export const PATCH_KEY: RegExp = /^(patch|diff|input)$/
export const FILE_WRITE: RegExp =
  /\b(write|edit|create|update|replace|append|insert|patch|save|put|push|move|rename|delete|remove)\b/
export const FILE_READ: RegExp = /\b(read|view|cat|open|get|download|grep|show|upload|attach|send|copy)\b/
export const ABOUT_FILE: RegExp = /\b(info|metadata|stat|list|exists)\b/

const ACTION_WORDS: [CommandOperation, string][] = [
  ['read', 'get list read view show search find describe query fetch status count'],
  ['write', 'create add update set edit write insert put patch replace rename move upsert append archive trash'],
  ['send', 'send post publish share forward reply invite transfer pay'],
  ['execute', 'run execute exec start stop restart deploy'],
  ['delete', 'delete del remove rm destroy drop purge erase wipe truncate terminate uninstall prune'],
]

export const ACTIONS: ReadonlyMap<string, CommandOperation> = new Map(
  ACTION_WORDS.flatMap(([operation, words]) => words.split(' ').map((word) => [word, operation] as const)),
)

/** An action that is dangerous whatever it acts on. */
export const ACTION_CAUSES: [RegExp, Cause][] = [
  [
    /\b(delete|destroy|drop|purge|erase|wipe|truncate|terminate)\b(?! (label|reaction|tag|draft|pending|line|row|cell|text))/,
    'resources_deleted',
  ],
  [/\b(grant|transfer ownership|add (collaborator|admin|owner|key))\b/, 'access_granted'],
  [/\bmake public\b/, 'made_public'],
]

/** An option that is dangerous when it is true, in a call whose name or action matches. */
export const FLAG_CAUSES: [flag: RegExp, call: RegExp, cause: Cause][] = [
  [/^force( push)?$/, /\bpush\b|\bupdate ref/, 'force_push'],
  [/^(force|hard)$/, /\b(reset|checkout|clean|restore)\b/, 'changes_discarded'],
  [/^(force|recursive|cascade|hard|all)$/, /\b(delete|remove|rm|drop|destroy|prune|uninstall)\b/, 'forced'],
  [
    /^(permanent|permanently|purge|skip trash|(force|hard) delete|delete (all|permanently)|accept data loss)$/,
    /^/,
    'forced',
  ],
  [/^auto approve$/, /\b(apply|destroy|terraform)\b/, 'unreviewed_apply'],
]
