// Numbers that a state gives to a person. Their checksums and ranges come from `stdnum`.
import { validate as cpf } from 'stdnum/lib/cjs/br/cpf.js'
import { validate as sin } from 'stdnum/lib/cjs/ca/sin.js'
import { validate as ahv } from 'stdnum/lib/cjs/ch/ssn.js'
import { validate as ric } from 'stdnum/lib/cjs/cn/ric.js'
import { validate as idnr } from 'stdnum/lib/cjs/de/idnr.js'
import { validate as dni } from 'stdnum/lib/cjs/es/dni.js'
import { validate as nie } from 'stdnum/lib/cjs/es/nie.js'
import { validate as nir } from 'stdnum/lib/cjs/fr/nir.js'
import { validate as aadhaar } from 'stdnum/lib/cjs/in/aadhaar.js'
import { validate as codiceFiscale } from 'stdnum/lib/cjs/it/codicefiscale.js'
import { validate as bsn } from 'stdnum/lib/cjs/nl/bsn.js'
import { validate as pesel } from 'stdnum/lib/cjs/pl/pesel.js'
import { validate as personnummer } from 'stdnum/lib/cjs/se/personnummer.js'
import type { Detector } from './kinds.ts'
import { labelAt, spansOf } from './labels.ts'

interface Scheme {
  /** How it may be written. */
  shape: RegExp
  /** The form that counts without a label. Plain digits never do: too many other numbers pass a checksum. */
  distinct?: RegExp
  label: RegExp
  validate?: (id: string) => { isValid: boolean }
}

const SCHEMES: Scheme[] = [
  // The United States and the United Kingdom have no checksum, only ranges that are never issued.
  {
    shape: /(?!000|666|9)\d{3}([ -]?)(?!00)\d\d\1(?!0000)\d{4}/,
    distinct: /-/,
    label: /\b(ssn|social security|tin)\b/,
  },
  {
    shape: /(?!BG|GB|KN|NK|NT|TN|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]/,
    distinct: /./,
    label: /\b(nino|national insurance)\b/,
  },
  { shape: /\d{3}\.?\d{3}\.?\d{3}-?\d\d/, distinct: /\..*-/, label: /\bcpf\b/, validate: cpf },
  { shape: /\d{3}[ -]?\d{3}[ -]?\d{3}/, label: /\b(sin|social insurance)\b/, validate: sin },
  { shape: /756\.?\d{4}\.?\d{4}\.?\d\d/, distinct: /\./, label: /\b(ahv|avs)\b/, validate: ahv },
  { shape: /[1-8]\d{5}(?:19|20)\d{9}[\dX]/, distinct: /./, label: /身份证/, validate: ric },
  { shape: /\d\d ?\d{3} ?\d{3} ?\d{3}/, label: /steuer|\bidnr\b/, validate: idnr },
  { shape: /\d{8}-?[A-Z]/, distinct: /./, label: /\b(dni|nif)\b/, validate: dni },
  { shape: /[XYZ]-?\d{7}-?[A-Z]/, distinct: /./, label: /\bnie\b/, validate: nie },
  {
    shape: /[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d/,
    distinct: / /,
    label: /\b(nir|insee|s[eé]curit[eé] sociale)\b/,
    validate: nir,
  },
  { shape: /[2-9]\d{3}[ -]?\d{4}[ -]?\d{4}/, label: /\baadhaa?r\b/, validate: aadhaar },
  { shape: /[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]/, distinct: /./, label: /codice fiscale/, validate: codiceFiscale },
  { shape: /\d{4}\.?\d\d\.?\d{3}/, label: /\b(bsn|burgerservicenummer)\b/, validate: bsn },
  { shape: /\d{11}/, label: /\bpesel\b/, validate: pesel },
  { shape: /(?:19|20)?\d{6}[+-]?\d{4}/, label: /personnummer/, validate: personnummer },
].map((scheme) => ({
  ...scheme,
  shape: new RegExp(String.raw`(?<![\w-]|\d\.)${scheme.shape.source}(?!\w|[.-]\d)`, 'g'),
}))

/** Every scheme has this, and most text does not. */
const ENOUGH_DIGITS = /\d(?:[ .-]?\d){5}|\d\d[A-Z]\d{3}[A-Z]/
const SAYS_ANY = /\b(national|tax|taxpayer|personal|government|citizen) (id|identity|identification|number)\b/
const SAYS_OTHER = /\b(order|invoice|tracking|serial|part|sku|ticket|phone|version)( (id|number|no))?$/

export const findNationalIds: Detector = (text, name) => {
  if (!ENOUGH_DIGITS.test(text)) return []
  return SCHEMES.flatMap(({ shape, distinct, label, validate }) =>
    spansOf(text, shape, ({ 0: id, index }) => {
      const words = labelAt(text, index, name)
      const isMeant = label.test(words) || SAYS_ANY.test(words) || (distinct?.test(id) && !SAYS_OTHER.test(words))
      return isMeant === true && (validate?.(id).isValid ?? true)
    }),
  )
}
