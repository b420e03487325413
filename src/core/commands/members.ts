// The named values of a call's arguments, at any depth.
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { nameWords } from '../sensitive/labels.ts'

export interface Member {
  /** Its name's lower-case words, joined by spaces. */
  name: string
  value: unknown
  /** The object that it is a member of. */
  owner: JsonObject
  depth: number
}

export function membersOf(args: unknown): Member[] {
  const members: Member[] = []
  const open = [{ owner: args, depth: 0 }]
  for (const { owner, depth } of open) {
    const enter = (value: unknown): void => {
      if (typeof value === 'object' && value !== null) open.push({ owner: value, depth: depth + 1 })
    }
    if (Array.isArray(owner)) owner.forEach(enter)
    else if (isJsonObject(owner)) {
      for (const [key, value] of Object.entries(owner)) {
        members.push({ name: nameWords(key), value, owner, depth })
        enter(value)
      }
    }
  }
  return members
}
