// Forms that act once and lose nothing. A `Form` and its fields find for themselves what was typed and what was wrong.
import { html } from 'hono/html'
import { type Child, createContext, useContext, type PropsWithChildren as With } from 'hono/jsx'
import type { EgretError } from '../../core/errors.ts'
import { faultText, refuseFaults } from '../../core/validate.ts'
import type { ConsoleVisit, Done, Fields, Refused } from '../page.ts'
import { Notice } from './parts.tsx'
import { type Html, Text } from './text.tsx'

export type FormVisit = Pick<ConsoleVisit, 'formToken' | 'refused'>

interface FormProps {
  visit: FormVisit
  /** Names one of the page's `forms`. */
  intent: string
  hidden?: Fields
  class?: string
}

interface FieldProps {
  label: string
  /** The API's own name for the field, so that the API's faults find it. */
  name: string
  /** Holds the field's first value, under its name. */
  from?: Fields
}

interface TextProps extends FieldProps {
  placeholder?: string
  required?: true
  maxlength?: number
  type?: 'date'
}

const Enclosing = createContext<{ intent: string; refused?: Refused }>({ intent: '' })

/** For a form's handler to throw. `message` follows the field's label, as in "is needed". */
export function fieldError(name: string, message: string): EgretError {
  return refuseFaults('invalid_field', [{ path: name, message }])
}

/** What `choices` has for the value of a field. */
export function chosen<Value>(choices: Record<string, Value>, form: Fields, name: string): Value {
  const value = form[name] ?? ''
  if (Object.hasOwn(choices, value)) return choices[value] as Value
  throw fieldError(name, `must be one of ${Object.keys(choices).join(', ')}`)
}

/** What was sent with this form, where it has just been refused. */
export function refusalOf({ refused }: FormVisit, intent: string): Refused | undefined {
  return refused?.typed.intent === intent ? refused : undefined
}

/**
 * Posts to the page that it stands on. Neither click of a double click can act twice: the script drops a second
 * submission, and the stylesheet keeps a form from the pointer for a moment after its page arrives. Without scripts the
 * same form can still come twice, so a handler must be safe to repeat, by the field `once` where nothing else serves.
 */
export function Form({ visit, intent, hidden, class: style, children }: With<FormProps>): Html {
  const refused = refusalOf(visit, intent)
  const fields = { csrf: visit.formToken, intent, once: crypto.randomUUID(), ...hidden }
  return (
    <form method="post" class={style} data-acts data-refused={refused && ''}>
      {Object.entries(fields).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      <Enclosing.Provider value={{ intent, refused }}>{children}</Enclosing.Provider>
    </form>
  )
}

interface Control {
  id: string
  name: string
  'aria-invalid'?: 'true'
  'aria-describedby'?: string
  autofocus?: boolean
}

function Field(props: FieldProps & { hint?: Child; control(attributes: Control, value?: string): Html }): Html {
  const { label, name, from, hint, control } = props
  const { intent, refused } = useContext(Enclosing)
  const { faults, param } = refused?.error.extras ?? {}
  const cause = faults?.find(({ path }) => path === name)?.message
  const fault = cause ? faultText({ path: label, message: cause }) : param === name && refused?.error.message
  const id = `${intent}-${name}`
  const note = fault || hint ? `${id}-note` : undefined
  const attributes: Control = {
    id,
    name,
    'aria-describedby': note,
    ...(fault && { 'aria-invalid': 'true', autofocus: true }),
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control(attributes, (refused?.typed ?? from)?.[name])}
      {note && (
        <p id={note} class={fault ? 'fault' : 'hint'} role={fault ? 'alert' : undefined}>
          {fault ? <Text>{fault}</Text> : hint}
        </p>
      )}
    </div>
  )
}

/** `choices` are offered, and anything else may be typed. */
export function Input({ label, name, from, choices, ...rest }: TextProps & { choices?: string[] }): Html {
  const control = (attributes: Control, value?: string): Html => {
    const list = choices && `${attributes.id}-choices`
    return (
      <>
        <input
          type="text"
          value={value}
          list={list}
          autocomplete="off"
          autocapitalize="off"
          {...attributes}
          {...rest}
        />
        {choices && (
          <datalist id={list}>
            {choices.map((choice) => (
              <option value={choice} />
            ))}
          </datalist>
        )}
      </>
    )
  }
  return <Field label={label} name={name} from={from} control={control} />
}

export function TextArea({
  label,
  name,
  from,
  hint,
  rows = 3,
  ...rest
}: TextProps & { hint?: Child; rows?: number }): Html {
  const control = (attributes: Control, value?: string): Html => (
    <textarea rows={rows} {...attributes} {...rest}>
      {value}
    </textarea>
  )
  return <Field label={label} name={name} from={from} hint={hint} control={control} />
}

/** `options` are labels by value. */
export function Select({ options, ...field }: FieldProps & { options: Record<string, string> }): Html {
  const control = (attributes: Control, chosen?: string): Html => (
    <select {...attributes}>
      {Object.entries(options).map(([value, text]) => (
        <option value={value} selected={value === chosen}>
          {text}
        </option>
      ))}
    </select>
  )
  return <Field {...field} control={control} />
}

export function Checkbox({ name, value, children }: With<{ name: string; value: string }>): Html {
  return (
    <label class="choice">
      <input type="checkbox" name={name} value={value} checked={useContext(Enclosing).refused?.typed[name] === value} />
      <span>{children}</span>
    </label>
  )
}

/** It takes the focus, which brings it into view and has a screen reader say it. */
export function DoneNotice({ done: { said, tone = 'good', link } }: { done: Done }): Html {
  return (
    <div id="done" class="outcome" tabindex={-1} autofocus>
      <Notice tone={tone}>
        <Text>{said}</Text> {link && <a href={link.href}>{link.text}</a>}
      </Notice>
    </div>
  )
}

/**
 * A page's content, under a notice of the refusal unless one of its fields shows the fault. A notice that was sent and
 * then hidden would take the focus from that field whenever the page arrives in pieces.
 */
export function WithRefusal({ refused, children }: With<{ refused: Refused | undefined }>): Html {
  const content = html`${children}`
  return (
    <>
      {refused && !String(content).includes('aria-invalid="true"') && <RefusedNotice refused={refused} />}
      {content}
    </>
  )
}

/** The stylesheet hides the reason where its form still holds it. */
function RefusedNotice({ refused: { error, typed } }: { refused: Refused }): Html {
  return (
    <div id="refused" class="outcome" tabindex={-1} autofocus>
      <Notice tone="bad">
        <Text>{error.message}</Text>
        {typed.reason && (
          <p class="typed">
            You had typed:{' '}
            <q>
              <Text>{typed.reason}</Text>
            </q>
          </p>
        )}
      </Notice>
    </div>
  )
}
