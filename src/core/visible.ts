// Arguments, names and reasons come from agents, so nothing in them may hide from the person who reads them.

/** Controls, direction marks, and whatever else is drawn as nothing or as a space. */
const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu

/** As JSON writes an escape, so that JSON text keeps its value. */
function escaped(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** One line, in which every character can be seen. */
export function visible(text: string): string {
  return text.replace(UNSEEN, escaped)
}

/** For an address, in which a letter of another script can pass for a Latin one. */
export function ascii(text: string): string {
  return text.replace(/[^ -~]/g, escaped)
}
