/** A value in printed records, and the name that it stands under. */
export type Pair = [name: string, value: string]

/** Of one text. What comes after is prose. */
export const MAX_PAIRS = 20_000
