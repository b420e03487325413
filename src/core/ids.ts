import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'

const CROCKFORD = '0123456789abcdefghjkmnpqrstvwxyz'
const ACTION_ID = /^act_[0-7][0-9a-hjkmnp-tv-z]{25}$/

/** 128 bits as 26 Crockford base32 characters, right-aligned as in a ULID. */
function encode(hex: string): string {
  // Five hex digits are four characters. Of the 28 that 35 digits make, the first two are padding.
  const padded = hex.padStart(35, '0')
  let text = ''
  for (let at = 0; at < padded.length; at += 5) {
    const bits = Number.parseInt(padded.slice(at, at + 5), 16)
    for (let shift = 15; shift >= 0; shift -= 5) text += CROCKFORD.charAt((bits >> shift) & 31)
  }
  return text.slice(2)
}

/** An id with the given prefix, from the first 16 of `bytes`. */
export function idFrom(prefix: string, bytes: Uint8Array): string {
  return `${prefix}_${encode(bytesToHex(bytes.subarray(0, 16)))}`
}

export function randomId(prefix: string): string {
  return idFrom(prefix, randomBytes(16))
}

/** Where an action lives: its session's locator (24 hex digits) and its decision's position in that chain. */
export interface ActionPlace {
  locator: string
  position: number
}

export function actionId({ locator, position }: ActionPlace): string {
  return `act_${encode(locator + position.toString(16).padStart(8, '0'))}`
}

export function parseActionId(id: string): ActionPlace | null {
  if (!ACTION_ID.test(id)) return null
  let bits = 0n
  for (const char of id.slice(4)) bits = (bits << 5n) | BigInt(CROCKFORD.indexOf(char))
  return { locator: (bits >> 32n).toString(16).padStart(24, '0'), position: Number(bits & 0xffffffffn) }
}
