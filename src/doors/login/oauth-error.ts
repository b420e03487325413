import type * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import { validate } from '../../core/validate.ts'

/** The error codes of RFC 6749, 7591 and 8707 that the gateway gives. */
export type OAuthCode =
  | 'invalid_request'
  | 'invalid_client'
  | 'invalid_grant'
  | 'invalid_target'
  | 'unsupported_grant_type'
  | 'unsupported_response_type'
  | 'invalid_redirect_uri'
  | 'invalid_client_metadata'

export class OAuthError extends EgretError {
  constructor(code: OAuthCode, message: string) {
    super(code === 'invalid_client' ? 'authentication' : 'invalid_request', code, message)
  }
}

export function validateAs<Schema extends z.ZodType>(
  code: OAuthCode,
  schema: Schema,
  given: unknown,
): z.output<Schema> {
  try {
    return validate(schema, given)
  } catch (error) {
    if (!(error instanceof EgretError)) throw error
    const isRedirect = code === 'invalid_client_metadata' && error.extras.param?.startsWith('redirect_uris')
    throw new OAuthError(isRedirect ? 'invalid_redirect_uri' : code, error.message)
  }
}

/** RFC 6749, section 3.1: a parameter without a value is absent, and none may come twice. */
export function parametersOf(text: string): Record<string, string | undefined> {
  const given = [...new URLSearchParams(text)].filter(([, value]) => value !== '')
  const parameters = Object.fromEntries(given)
  const repeated = given.find(([name, value]) => parameters[name] !== value)
  if (repeated) throw new OAuthError('invalid_request', `${repeated[0].slice(0, 64)} has more than one value.`)
  return parameters
}
