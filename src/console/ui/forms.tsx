import type { PropsWithChildren as With } from 'hono/jsx'
import type { ConsoleVisit, Fields } from '../page.ts'
import type { Html } from './text.tsx'

interface FormProps {
  visit: ConsoleVisit
  /** Names one of the page's `forms`. */
  intent: string
  hidden?: Fields
  class?: string
}

interface FieldProps {
  label: string
  name: string
  /** Holds the field's present value, under its name. */
  from: Fields
}

/** Posts to the page that it stands on. */
export function Form({ visit, intent, hidden, class: style, children }: With<FormProps>): Html {
  return (
    <form method="post" class={style}>
      {Object.entries({ csrf: visit.formToken, intent, ...hidden }).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      {children}
    </form>
  )
}

export function Input({ label, name, from, ...rest }: FieldProps & { placeholder?: string; required?: true }): Html {
  return (
    <label class="field">
      {label}
      <input type="text" name={name} value={from[name]} autocomplete="off" autocapitalize="off" {...rest} />
    </label>
  )
}

/** `options` are labels by value. */
export function Select({ label, name, from, options }: FieldProps & { options: Record<string, string> }): Html {
  return (
    <label class="field">
      {label}
      <select name={name}>
        {Object.entries(options).map(([value, text]) => (
          <option value={value} selected={value === from[name]}>
            {text}
          </option>
        ))}
      </select>
    </label>
  )
}
