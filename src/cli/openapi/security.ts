// Security schemes as references to secrets. An upstream sends the same credentials with every request.
import type { JsonObject } from '../../core/json/value.ts'
import { listOf, type Note, objectOf, resolved, textOf, wordOf } from './document.ts'

export interface Credential {
  scheme: string
  in: 'header' | 'query'
  /** A header's is in lower case. */
  name: string
  secret: string
  /** What the secret must hold, for the person who sets it. */
  holds: string
  prefix?: string
  tokenUrl?: string
}

interface Settings {
  upstream: string
  server: string
  clientId?: string
}

/** One of the ways in that an operation offers. */
interface Way {
  requirement: JsonObject
  credentials: Credential[]
}

/** Where a credential or a parameter goes, such as `header x-api-key`. */
export function slotOf({ in: place, name }: { in?: unknown; name: string }): string {
  return `${wordOf(place)} ${place === 'header' ? name.toLowerCase() : name}`
}

export class Security {
  readonly #document: JsonObject
  readonly #settings: Settings
  readonly #bySlot = new Map<string, Credential>()
  readonly #scopes = new Set<string>()

  constructor(document: JsonObject, settings: Settings) {
    this.#document = document
    this.#settings = settings
  }

  get credentials(): Credential[] {
    return [...this.#bySlot.values()]
  }

  /** Keeps to the credentials already adopted where it can, so that the upstream needs few secrets. */
  choose(spec: JsonObject, note: Note): Way {
    const offered = listOf(spec.security ?? this.#document.security).map(objectOf)
    const usable = offered.flatMap((requirement): Way[] => {
      const credentials = Object.keys(requirement).map((scheme) => this.#credential(scheme))
      const fits = credentials.every((one) => one && (this.#bySlot.get(slotOf(one)) ?? one).scheme === one.scheme)
      const isApart = new Set(credentials.map((one) => one && slotOf(one))).size === credentials.length
      return fits && isApart ? [{ requirement, credentials: credentials as Credential[] }] : []
    })
    if (offered.length > 0 && usable.length === 0) {
      const names = offered.map((requirement) => Object.keys(requirement).join(' with ')).join(' or ')
      note(`needs the security scheme ${names}, which this upstream cannot send, so the API may refuse it`)
    }
    const signedIn = usable.filter(({ credentials }) => credentials.length > 0)
    const adopted = signedIn.find((way) => way.credentials.every((one) => this.#bySlot.has(slotOf(one))))
    return adopted ?? signedIn[0] ?? { requirement: {}, credentials: [] }
  }

  adopt({ requirement, credentials }: Way): void {
    for (const credential of credentials) {
      this.#bySlot.set(slotOf(credential), credential)
      if (credential.tokenUrl)
        for (const scope of listOf(requirement[credential.scheme])) this.#scopes.add(wordOf(scope))
    }
  }

  /** The upstream's `headers`, `query` and `oauth`. */
  fields(): JsonObject {
    const oauth = this.credentials.find(({ tokenUrl }) => tokenUrl)
    const secretsIn = (place: Credential['in']): JsonObject | undefined => {
      const sent = this.credentials.filter((one) => one !== oauth && one.in === place)
      return sent.length > 0
        ? Object.fromEntries(sent.map(({ name, secret, prefix }) => [name, { secret, prefix }]))
        : undefined
    }
    return {
      headers: secretsIn('header'),
      query: secretsIn('query'),
      oauth: oauth && {
        token_url: oauth.tokenUrl,
        client_id: this.#settings.clientId,
        client_secret: { secret: oauth.secret },
        scope: [...this.#scopes].join(' ') || undefined,
      },
    }
  }

  /** Undefined for mutual TLS, and for HTTP schemes with a handshake. */
  #credential(scheme: string): Credential | undefined {
    const { upstream, server, clientId } = this.#settings
    const spec = resolved(this.#document, objectOf(objectOf(this.#document.components).securitySchemes)[scheme])
    const secret = `${upstream.slice(0, 24)}-${scheme.replace(/[^\w.-]+/g, '-')}`.slice(0, 64)
    const name = textOf(spec.name)
    const bearer = { scheme, secret, in: 'header', name: 'authorization', prefix: 'Bearer ' } as const
    const key = { scheme, secret, holds: 'the API key' }
    const kind = `${wordOf(spec.type)} ${wordOf(spec.type === 'http' ? spec.scheme : spec.in)}`.toLowerCase()
    if (kind === 'apikey header' && name) return { ...key, in: 'header', name: name.toLowerCase() }
    if (kind === 'apikey query' && name) return { ...key, in: 'query', name }
    if (kind === 'apikey cookie' && name) {
      return { scheme, secret, in: 'header', name: 'cookie', prefix: `${name}=`, holds: "the cookie's value" }
    }
    if (kind === 'http bearer') return { ...bearer, holds: 'the token' }
    if (kind === 'http basic') return { ...bearer, prefix: 'Basic ', holds: 'user:password in base64' }
    if (spec.type !== 'oauth2' && spec.type !== 'openIdConnect') return undefined
    const tokenUrl = textOf(objectOf(objectOf(spec.flows).clientCredentials).tokenUrl)
    if (tokenUrl && clientId !== undefined) {
      return { ...bearer, tokenUrl: URL.parse(tokenUrl, server)?.href ?? tokenUrl, holds: 'the client secret' }
    }
    const renewal = tokenUrl ? 'with --client-id, the gateway gets its own' : 'the gateway does not renew it'
    return { ...bearer, holds: `an access token; ${renewal}` }
  }
}
