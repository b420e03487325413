// Which URLs the gateway will fetch. It is pure, so that a tenant file can be checked with no gateway.

export interface EgressEnv {
  EGRET_ALLOW_LOOPBACK?: string
}

type Reach = 'public' | 'loopback' | 'private'

/** IANA's special-purpose IPv4 blocks that are not globally reachable, with multicast and the reserved block. */
const PRIVATE_V4: readonly (readonly [first: string, bits: number])[] = [
  ['0.0.0.0', 8],
  ['10.0.0.0', 8],
  ['100.64.0.0', 10],
  ['169.254.0.0', 16],
  ['172.16.0.0', 12],
  ['192.0.0.0', 24],
  ['192.0.2.0', 24],
  ['192.88.99.0', 24],
  ['192.168.0.0', 16],
  ['198.18.0.0', 15],
  ['198.51.100.0', 24],
  ['203.0.113.0', 24],
  ['224.0.0.0', 3],
]
const PRIVATE_NAME = /^[^.]*$|\.(internal|local|localdomain|lan|home\.arpa)$/

/** Why the gateway will not fetch this URL, as the end of a sentence about it; null where it will. */
export function egressFault(url: string | URL, env: EgressEnv): string | null {
  const parsed = URL.parse(String(url))
  if (parsed === null || !['https:', 'http:'].includes(parsed.protocol)) return 'must be an https URL'
  if (parsed.username !== '' || parsed.password !== '') return 'must not hold a user name or password'
  const reach = reachOf(parsed.hostname)
  if (reach === 'private') return 'must not name a private, link-local or reserved address'
  if (reach === 'public') return parsed.protocol === 'https:' ? null : 'must be an https URL'
  return env.EGRET_ALLOW_LOOPBACK === 'true' ? null : 'must not name a loopback address, except under `egret dev`'
}

/** The URL parser has already rewritten every other spelling of an address: octal, hex, one number, IDNA. */
export function reachOf(hostname: string): Reach {
  const host = hostname.replace(/(?<!\.)\.+$/, '')
  if (host.startsWith('[')) return reachOfV6(host.slice(1, -1))
  if (/^[\d.]+$/.test(host)) return reachOfV4(host)
  if (host === 'localhost' || host.endsWith('.localhost')) return 'loopback'
  return PRIVATE_NAME.test(host) ? 'private' : 'public'
}

function reachOfV4(address: string): Reach {
  if (address.startsWith('127.')) return 'loopback'
  const prefix = (text: string, bits: number): number =>
    text.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) >>> (32 - bits)
  return PRIVATE_V4.some(([first, bits]) => prefix(first, bits) === prefix(address, bits)) ? 'private' : 'public'
}

/** Only global unicast (2000::/3) is public, less the blocks that embed an IPv4 address or are reserved. */
function reachOfV6(address: string): Reach {
  if (address === '::1') return 'loopback'
  const [first = 0, second = 0] = address.split(':').map((group) => Number.parseInt(group || '0', 16))
  const isReserved = first === 0x2002 || (first === 0x2001 && (second < 0x200 || second === 0xdb8))
  return first >= 0x2000 && first < 0x3fff && !isReserved ? 'public' : 'private'
}
