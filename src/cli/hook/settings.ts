// Edits a coding agent's settings as text, so that comments, order and layout stay as the user had them.
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'

const BYTE_ORDER_MARK = '\ufeff'
/** The end of a command that `egret hook install` wrote, wherever Egret was installed at the time. */
const OWN_COMMAND = / hook --for (claude-code|codex|gemini|cursor)\b|(^|[\s/])egret hook\b/

const isOwn = (hook: unknown): boolean => isJsonObject(hook) && OWN_COMMAND.test(String(hook.command))

export class Settings {
  readonly #path: string
  readonly #mark: string
  #text: string

  constructor(path: string, text: string) {
    this.#path = path
    this.#mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ''
    this.#text = text.trim() === '' ? '{}\n' : text.slice(this.#mark.length)
  }

  get text(): string {
    return this.#mark + this.#text
  }

  /** Removes Egret's hooks, and any group or event that held nothing else. */
  removeOwn(): void {
    for (const [event, items] of Object.entries(this.#hooks())) {
      if (!Array.isArray(items)) continue
      const inner = (item: unknown): unknown[] => (Array.isArray(Object(item).hooks) ? Object(item).hooks : [item])
      const isAllOwn = (item: unknown): boolean => inner(item).length > 0 && inner(item).every(isOwn)
      if (items.length > 0 && items.every(isAllOwn)) {
        this.#set(['hooks', event], undefined)
        continue
      }
      // From the end, so that a removal moves nothing that is still to be removed.
      for (const [at, item] of [...items.entries()].reverse()) {
        const own = inner(item).flatMap((hook, index) => (isOwn(hook) ? [['hooks', index]] : []))
        for (const rest of isAllOwn(item) ? [[]] : own.reverse()) this.#set(['hooks', event, at, ...rest], undefined)
      }
    }
  }

  add(event: string, entry: JsonObject): void {
    const items = this.#hooks()[event]
    if (items !== undefined && !Array.isArray(items)) throw this.#fault(`hooks.${event} is not a list`)
    this.#set(['hooks', event, -1], entry)
  }

  addMissing(members: JsonObject): void {
    for (const [name, value] of Object.entries(members)) if (!(name in this.#read())) this.#set([name], value)
  }

  #read(): JsonObject {
    const errors: ParseError[] = []
    const settings: unknown = parse(this.#text, errors, { allowTrailingComma: true })
    const [first] = errors
    if (first) {
      const line = this.#text.slice(0, first.offset).split('\n').length
      throw this.#fault(`line ${line} is not valid JSON (${printParseErrorCode(first.error)})`)
    }
    if (!isJsonObject(settings)) throw this.#fault('it does not hold an object')
    return settings
  }

  #hooks(): JsonObject {
    const { hooks = {} } = this.#read()
    if (!isJsonObject(hooks)) throw this.#fault('hooks is not an object')
    return hooks
  }

  #set(path: JSONPath, value: unknown): void {
    const [indent = '  '] = /^[ \t]+(?=")/m.exec(this.#text) ?? []
    const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length }
    this.#text = applyEdits(this.#text, modify(this.#text, path, value, { formattingOptions }))
    // A faulty edit must not reach the file.
    this.#read()
  }

  #fault(cause: string): CommandFailure {
    return new CommandFailure(`${this.#path} was not changed: ${cause}.`, EXIT_MISUSE)
  }
}
