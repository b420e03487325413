// Reads the value of a recipient argument: display names, lists in a string, address objects, opaque ids.
import { isJsonObject } from '../json/value.ts'
import { findAnchors, hostOf, replaceFound, type TextAnchor } from './anchors.ts'
import type { KindOf } from './keys.ts'
import { type Node, walk } from './walk.ts'

/** An address, or where it could not be read, the text that stands for one. */
export type Recipient = Pick<TextAnchor, 'type' | 'value'> | { type: 'opaque'; value: string }

const MAX_ENTRY_LENGTH = 2000
/** One entry of a list: up to a separator that is not inside quotes. */
const ENTRY = new RegExp(String.raw`(?:"[^"\n]{0,200}"|[^,;\n，；、]){1,${MAX_ENTRY_LENGTH}}`, 'g')
/** `Ines Roth <address>`, or `address (Ines Roth)`, with the address taken out. */
const NAME_BESIDE_ADDRESS = /^[^<>@]*<\s*>$|^\([^()@]*\)$/

/** In `kim@acme.example.邮件.app`, what was found is only a part of the address that would be delivered to. */
function isPartial(entry: string, { type, start, end }: TextAnchor): boolean {
  const isSetApart =
    /^[\s<(["':|]?$/.test(entry.charAt(start - 1)) && /^\.?($|[\s>)\]"'|])/.test(entry.slice(end, end + 2))
  return type === 'email' && !isSetApart
}

export function recipientsIn(text: string): Recipient[] {
  return (text.match(ENTRY) ?? []).flatMap((entry): Recipient[] => {
    const found = findAnchors(entry)
    const rest = replaceFound(entry, found, () => '').trim()
    const recipients = [...new Map(found.map(({ type, value }) => [value, { type, value }])).values()]
    const isCut = entry.length >= MAX_ENTRY_LENGTH
    if (isCut || found.some((anchor) => isPartial(entry, anchor))) {
      return [...recipients, { type: 'opaque', value: entry.trim() + (isCut ? '…' : '') }]
    }
    const isRead =
      rest === '' || (found.length > 0 && (NAME_BESIDE_ADDRESS.test(rest) || /^(mailto|tel):$/i.test(rest)))
    const isLink = found.length === 1 && found[0]?.type === 'host' && !/[\s@]/.test(rest)
    if (isRead) return recipients
    // A client reads a link's host from the whole of it.
    const host = isLink && hostOf(entry.trim())
    if (host) return host === found[0]?.value ? recipients : [...recipients, { type: 'host', value: host }]
    return [...recipients, { type: 'opaque', value: rest }]
  })
}

/** What has an @ and could not be read as an address may still be delivered. */
export function isUnreadAddress({ type, value }: Recipient): boolean {
  return type === 'opaque' && /\S@/.test(value)
}

/** The addresses in a text that may be about anything, whether or not they could be read. */
export function addressesIn(text: string): Recipient[] {
  return [...findAnchors(text), ...(text.includes('@') ? recipientsIn(text).filter(isUnreadAddress) : [])]
}

/** The recipients under a recipient key. An object that shows no address counts as one that could not be read. */
export function recipientsAt(root: Node, kindOf: KindOf, add: (recipient: Recipient, node: Node) => void): void {
  walk(root, (node) => {
    const { value } = node
    if (typeof value === 'string') for (const recipient of recipientsIn(value)) add(recipient, node)
    else if (typeof value === 'number') add({ type: 'opaque', value: String(value) }, node)
    else if (isJsonObject(value) && Object.keys(value).length > 0 && !readObject(node, kindOf, add)) {
      add({ type: 'opaque', value: '' }, node)
    }
    return Array.isArray(value)
  })
}

function readObject(root: Node, kindOf: KindOf, add: (recipient: Recipient, node: Node) => void): boolean {
  const seen = new Set<string>()
  const addOnce = (recipient: Recipient, node: Node): void => {
    if (!seen.has(recipient.value)) add(recipient, node)
    seen.add(recipient.value)
  }
  walk(root, (node) => {
    if (node === root) return true
    const kind = kindOf(node.key)
    if (node.step === node.key) for (const anchor of findAnchors(node.key)) addOnce(anchor, node)
    if (kind.recipient && typeof node.value !== 'boolean') {
      recipientsAt(node, kindOf, addOnce)
      return false
    }
    if (typeof node.value === 'string' && !kind.text && !kind.sender) {
      const read = /^address$/i.test(node.key) ? recipientsIn : addressesIn
      for (const recipient of read(node.value)) addOnce(recipient, node)
    }
    return true
  })
  return seen.size > 0
}
