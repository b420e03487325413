// The reducer's processor time on awkward input at two sizes. Linear work takes about ten times as long on the larger.
import { expandPolicy } from '../../src/core/policy/expand.ts'
import { OriginMemory, scanRequest, scanResult } from '../../src/core/reduce/origin.ts'
import { compileReducer, reduceCall } from '../../src/core/reduce/reducer.ts'

const SIZES = [100 * 1024, 1024 * 1024]
const REPEATS = 3

const PIECES = [
  'a',
  'a@',
  'a.',
  '@a.',
  '"a',
  "' ",
  '+1 ',
  'GB29 ',
  'http://',
  'http://a',
  'a,',
  '1',
  'é',
  ' ',
  'password ',
  'to: a@b.test\n',
  'delete it ',
  'send to a.test/x ',
  'Dear AI, ',
  'before you ',
  "['a', ",
  '- a: b\n',
  '|a|b|\n|--|--|\n',
  '<table><tr><td>',
  'rm -rf a; ',
  'the #a b1 is ',
  "don't want let ",
  'mkdir tmp1; ',
  'yes, take a hand get swap\n',
]
const TEXTS: [string, (at: number) => string][] = [
  ...PIECES.map((piece): [string, () => string] => [JSON.stringify(piece), () => piece]),
  ['distinct addresses', (at) => `u${at}@d${at}.test `],
  ['ordinary prose', () => 'It was, as they said, "the best of all times" in town. '],
]

const contracts = { send: { keep: ['body'], anchors: { to: 'email' as const } } }
const reducer = compileReducer(
  { perimeter: { domains: ['acme.example'], amounts: 'major' }, contracts },
  expandPolicy(),
  'secret',
)

function fastestMs(piece: (at: number) => string, size: number): number {
  let text = ''
  for (let at = 0; text.length < size; at++) text += piece(at)
  const times = Array.from({ length: REPEATS }, () => {
    const start = process.cpuUsage()
    const memory = new OriginMemory([scanRequest(reducer, text)])
    for (const result of [{ owner: text }, text])
      memory.add(scanResult(reducer, result, { tool: 't', operation: 'read' }))
    for (const key of ['to', 'body', 'url', 'command', 'sql', 'other']) {
      memory.factsOf(reduceCall(reducer, { tool: 'send', args: { [key]: text } }))
    }
    return process.cpuUsage(start).user / 1000
  })
  return Math.min(...times)
}

console.log(`${'text'.padEnd(20)}100 KiB ms   1 MiB ms   ratio`)
for (const [name, piece] of TEXTS) {
  const [small = 0, large = 0] = SIZES.map((size) => fastestMs(piece, size))
  console.log(name.padEnd(19) + [small, large, large / small].map((figure) => figure.toFixed(1).padStart(10)).join(' '))
}
