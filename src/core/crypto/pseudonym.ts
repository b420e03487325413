import { createMac } from './mac.ts'

/** Gives `<type:16 hex digits>`. Equal values give equal tokens, and only the secret's holder can test a guess. */
export type Tokenise = (type: string, value: string) => string

/** The scope that Heron's clients use, so that their tokens and ours agree under one secret. */
const CLIENT_SCOPE = 'vendor'

/**
 * Gives a function that turns an address into a pseudonym. One secret and address always give the same one.
 *
 * @example
 * ```ts
 * const tokenise = createTokeniser(secret)
 * tokenise('email', 'ada@example.com') // '<email:…>'
 * ```
 */
export function createTokeniser(secret: string, scope: string = CLIENT_SCOPE): Tokenise {
  const mac = createMac(secret)
  return (type, value) => `<${type}:${mac(`${scope}|${type}|${value.trim().toLowerCase()}`).slice(0, 16)}>`
}
