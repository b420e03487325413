// Heron's SDK takes any text as the name of a tool or an agent. A name stays in the log for ever, so it is respelled.
import { digestBytes, hashText } from '../crypto/hash.ts'
import { AGENT_NAME, TOOL_NAME } from '../names.ts'
import { findAnchors } from '../reduce/anchors.ts'

/** Up to five words, or a scoped package's name. These are respelled without loss. */
const SHORT_NAME = /^@?[\w.:/-]+(?: [\w.:/-]+){0,4}$/
const MAX_READ = 1024
const KEPT_WORDS = 3
const MAX_STEM = 40

/** `Send Email` is `Send--Email`, and `@acme/search` is `_acme/search`. */
export function loggedToolName(sent: string): string {
  return loggedName(sent, TOOL_NAME, 'tool')
}

export function loggedAgentName(sent: string): string {
  return loggedName(sent, AGENT_NAME, 'agent')
}

/** Names that differ stay apart, and keep the words by which a policy classifies them. */
function loggedName(sent: string, grammar: RegExp, fallback: string): string {
  if (grammar.test(sent)) return sent
  const text = withoutAddresses(sent.slice(0, MAX_READ))
  const respelled = text.replace(/^@/, '_').replaceAll(' ', '--')
  if (text === sent && SHORT_NAME.test(sent) && grammar.test(respelled)) return respelled
  const words = text.match(/[A-Za-z0-9][\w.:/-]*/g) ?? [fallback]
  // Decimal, because letters of hex would be read as words of the name.
  const number = new DataView(digestBytes(hashText(sent)).buffer).getBigUint64(0)
  return `${words.slice(0, KEPT_WORDS).join('--').slice(0, MAX_STEM)}:${number}`
}

function withoutAddresses(text: string): string {
  return findAnchors(text)
    .filter(({ type }) => type !== 'host')
    .reduce((left, { start, end }) => left.slice(0, start) + ' '.repeat(end - start) + left.slice(end), text)
}
