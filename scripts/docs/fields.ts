// Tables of fields. An object that several places share is listed once, and linked to from the others.
import { anchorOf, code, table } from './markdown.ts'
import { alternativesOf, defaultOf, itemOf, limitsOf, memberOf, type Schema, shortFormOf, typeOf } from './schema.ts'

/** A smaller object is quicker to read again than to look up. */
const FIELDS_WORTH_A_LINK = 4
/** A default that the code applies later, and that the description therefore ends with. */
const STATED_DEFAULT = /(?:\. By|, by) default,? ((?:`[^`]*`|[^.`])+)(?=\.$)/

export interface Field {
  path: string
  schema: Schema
  isRequired: boolean
  /** Said after its own description. */
  more?: string
}

export interface Place {
  file: string
  heading: string
  /** Which of the tables under it, such as "the answer to". */
  part?: string
}

/** The object that a field holds: itself, or in a list, in a map or as one of its alternatives. */
export function objectIn(schema: Schema, path: string): { object: Schema; path: string } | undefined {
  for (const one of alternativesOf(schema)) {
    if (fieldsOf(one).length > 0 && !shortFormOf(one)) return { object: one, path }
    const [item, value] = [itemOf(one), memberOf(one)]
    const found = (item && objectIn(item, `${path}[]`)) ?? (value && objectIn(value, `${path}.<name>`))
    if (found) return found
  }
  return undefined
}

export function fieldsOf(object: Schema, path = ''): Field[] {
  return Object.entries(object.properties ?? {}).map(([name, schema]) => ({
    path: path ? `${path}.${name}` : name,
    schema: schema as Schema,
    isRequired: object.required?.includes(name) ?? false,
  }))
}

export class Reference {
  /** What has no description. */
  readonly missing: string[] = []
  readonly #listed = new Map<string, Place & { path: string }>()

  described(description: string | undefined, what: string): string {
    if (!description) this.missing.push(what)
    return description ?? ''
  }

  /** A link to where this object's fields are listed. If they are not yet, the caller must list them at `place`. */
  earlierListing(object: Schema, place: Place, path = ''): string | undefined {
    if (fieldsOf(object).length < FIELDS_WORTH_A_LINK) return undefined
    const key = JSON.stringify(object.properties)
    const earlier = this.#listed.get(key)
    if (!earlier) {
      this.#listed.set(key, { ...place, path })
      return undefined
    }
    const link = `[${earlier.heading}](${earlier.file === place.file ? '' : earlier.file}${anchorOf(earlier.heading)})`
    const where = earlier.part ? `${earlier.part} ${link}` : link
    return earlier.path ? `${code(earlier.path)} in ${where}` : where
  }

  /** These fields, each followed by those inside it. `setApart` may take an inner object away, and say where to. */
  flatten(fields: Field[], place: Place, setApart?: (object: Schema, path: string) => string | undefined): Field[] {
    return fields.flatMap((field) => {
      const inner = objectIn(field.schema, field.path)
      if (!inner) return [field]
      const apart = setApart?.(inner.object, inner.path)
      if (apart) return [{ ...field, more: apart }]
      const earlier = this.earlierListing(inner.object, place, inner.path)
      if (earlier) return [{ ...field, more: `Its fields are those of ${earlier}.` }]
      return [field, ...this.flatten(fieldsOf(inner.object, inner.path), place, setApart)]
    })
  }

  /** For what a user writes. */
  inputTable(head: string, fields: Field[], place: Place): string {
    const rows = fields.map((field) => {
      const { schema, isRequired } = field
      const limits = limitsOf(schema).join('; ')
      const [stated = '', statedDefault] = STATED_DEFAULT.exec(schema.description ?? '') ?? []
      const shortened = { ...field, schema: { ...schema, description: schema.description?.replace(stated, '') } }
      return [...this.#cells(shortened, place), isRequired ? 'required' : (statedDefault ?? defaultOf(schema)), limits]
    })
    return table([head, 'Description', 'Type', 'Default', 'Limits'], rows)
  }

  /** For what the gateway answers. */
  answerTable(fields: Field[], place: Place): string {
    const rows = fields.map((field) => [...this.#cells(field, place), field.isRequired ? 'always' : 'sometimes'])
    return table(['In the answer', 'Description', 'Type', 'Present'], rows)
  }

  #cells({ path, schema, more }: Field, place: Place): string[] {
    const description = this.described(schema.description, `${place.file}: ${place.heading}: ${path}`)
    return [code(path), [description, more].filter(Boolean).join(' '), typeOf(schema)]
  }
}
