import type { Child } from 'hono/jsx'
import type { EgretError } from '../core/errors.ts'
import type { ApiVisit, Endpoint } from './api.ts'

/** The fields of a form or a query string. One that was left blank is absent. */
export type Fields = Readonly<Record<string, string | undefined>>

export interface ConsoleVisit extends ApiVisit {
  /** The console's own path, `/t/{tenant}/console`. */
  base: string
  params: Fields
  query: Fields
  /** Every form sends this back, to show that it came from this person's own page. */
  formToken: string
  /** Whether signing out would end this visit. It does not end an identity provider's. */
  hasCookie: boolean
  refused?: Refused
  /** For the banner that announces them. */
  changedTools?: string[]
}

/** A form that has just been refused, or that could not be sent. */
export interface Refused {
  typed: Fields
  error: EgretError
}

/** What a form did, for the next page to say. */
export interface Done {
  said: string
  tone?: 'good' | 'warn' | 'plain'
  link?: { href: string; text: string }
  /** The page to go on to, where that is not the form's own. */
  next?: string
}

export type FormHandler = (visit: ConsoleVisit, form: Fields) => Promise<Done>

export interface View {
  title: string
  content: Child
}

export interface Page {
  path: `/${string}`
  /** The page is for those who may call this. */
  needs: Endpoint
  render(visit: ConsoleVisit): Promise<View | Response>
  /** What each of the page's forms does, by its `intent` field. */
  forms?: Record<string, FormHandler>
}

export function fieldsOf(text: string): Fields {
  const filled = Array.from(new URLSearchParams(text), ([name, value]) => [name, value.trim().replaceAll('\r\n', '\n')])
  return Object.fromEntries(filled.filter(([, value]) => value !== ''))
}

export function withQuery(path: string, query: Record<string, string | number | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]))
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`
}
