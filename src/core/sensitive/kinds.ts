export const SENSITIVE_KINDS = ['secret', 'card', 'iban', 'national_id', 'email', 'phone'] as const
export type SensitiveKind = (typeof SENSITIVE_KINDS)[number]

/** How many values of each kind. A kind with none is left out. This is all that the log may learn of them. */
export type SensitiveCounts = { [Kind in SensitiveKind]?: number | undefined }

/** Where a sensitive value stands in a text. */
export interface Span {
  start: number
  end: number
  /** Only its name gives it away, as with `password: hunter2`. Otherwise its own format does. */
  byName?: true
}

/** Finds one kind. `name` is the lower-case words of the member name above the text, joined by spaces. */
export type Detector = (text: string, name: string) => Span[]
