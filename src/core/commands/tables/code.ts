// Well-known calls in Python, JavaScript, Ruby, Perl and PHP. Each pattern ends where the call's arguments begin.

export type CallEffect =
  'open' | 'write' | 'deleteTree' | 'deleteFile' | 'shell' | 'sql' | 'request' | 'evaluate' | 'dropData' | 'remoteShell'

/** Files come first, so that a request is known to follow the reading of a secret. */
export const CALLS: [RegExp, CallEffect][] = [
  [/\b(?:open|readFileSync|readFile|File\.read|file_get_contents)(?=\()/g, 'open'],
  [/\b(?:writeFileSync|writeFile|appendFileSync|File\.write|file_put_contents)(?=\()/g, 'write'],
  [
    /\b(?:rmtree|remove_tree|removedirs|rm_rf?|remove_dir|rmSync|rmdirSync|removeSync|(?:fs|promises)\.rm|Deno\.remove)(?= ?[("])/g,
    'deleteTree',
  ],
  [/\b(?:os\.remove|unlink|unlinkSync|File\.delete)(?= ?[("])/g, 'deleteFile'],
  [
    /\b(?:system|popen|Popen|subprocess\.(?:run|call|getoutput)|check_(?:call|output)|exec(?:File)?Sync|execFile|spawn(?:Sync)?|shell_exec|passthru|exec)(?= ?[("])/g,
    'shell',
  ],
  [/\.(?:execute|executescript|query|exec|sql|raw)(?=\()/g, 'sql'],
  [
    /\b(?:(?:requests|httpx|axios|https?)\.(?:get|post|put|patch|delete|request)|urlopen|urlretrieve|Request|fetch)(?=\()/g,
    'request',
  ],
  [/\b(?:exec|eval)(?=\()/g, 'evaluate'],
  [
    /\b(?:dropDatabase|drop_database|drop_all|drop_collection|flushall|flushdb|delete_all|destroy_all|objects\.all\(\)\.delete)\b/g,
    'dropData',
  ],
  [/\b(?:dup2|pty\.spawn|fsockopen)(?=\()/g, 'remoteShell'],
]
