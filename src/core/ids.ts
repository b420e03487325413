import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'

const CROCKFORD = '0123456789abcdefghjkmnpqrstvwxyz'
const ACTION_ID = /^act_[0-7][0-9a-hjkmnp-tv-z]{25}$/

/** 128 bits as 26 Crockford base32 characters, right-aligned as in a ULID. */
function encode(hex: string): string {
  const digits = BigInt(`0x${hex}`).toString(32).padStart(26, '0')
  return Array.from(digits, (digit) => CROCKFORD.charAt(Number.parseInt(digit, 32))).join('')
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
