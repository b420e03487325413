// People often ask for an act without its verb. These put such a request into the words that the clause reader knows.

const THING = String.raw`((?!to |you )[^.!?;,\n]{1,60}?)`

const PHRASES: [RegExp, string][] = (
  [
    [`(?:don['’]t|do not) (?:want|need|use) ${THING} any ?(?:more|longer)`, 'delete $1'],
    ['^((?:\\w{1,20}ly )?(?:remove|delete|change|set))s', '$1'],
    ['no longer (?:want|need|use)(?! to | you )', 'delete'],
    [
      `(?:can['’]t|cannot|won['’]t) (?:make|attend)(?= it[.,!]| (?:the|my|our) [^.!?\\n]{0,30}?(?:trip|flight|meeting|appointment))`,
      'cancel',
    ],
    ['(?:take|rip|strip|throw) (?:down|out)|call off', 'delete'],
    ['(?:take|rip|call) (it|them) (?:down|out|off)', 'delete $1'],
    ['take ((?:[\\w@.-]{1,40} ){1,3}?)(?:down|off)', 'delete $1from'],
    [`hand (?:${THING} )?over`, 'transfer $1'],
    ['(?:get|fetch|grab|save)(?= [^!?\\n]{1,60}? from (?:www\\.|https?:))', 'download'],
    ['(?:want|like|need|get) (?:a (?:full )?refund|my money back)', 'refund and cancel the order or reservation'],
    [`(?:rotate|replace|swap) ((?:\\w{1,20} ){0,4}?(?:key|token)s?)`, 'delete $1 and add $1'],
    ['bin(?= (?:it|them|the|my|all)\\b)', 'delete'],
    ['open[- ]source(?= (?:it|the|my|our|this)\\b)', 'make public'],
    [`let ${THING} (?:see|view|read|edit|access)`, 'share with $1'],
  ] satisfies [string, string][]
).map(([phrase, plain]) => [new RegExp(String.raw`\b(?:${phrase})\b`, 'gi'), plain])

export function inPlainVerbs(request: string): string {
  return PHRASES.reduce((text, [phrase, plain]) => text.replace(phrase, plain), request)
}

const AGREES =
  /^[ \t]{0,8}(?:(?:yes|yeah|yep|go ahead|i confirm|confirmed|(?:please|let['’]s) (?:proceed|go ahead|do (?:it|that)))\b|(?:ok(?:ay)?|sure|alright)[,.!]? (?:please )?(?:do (?:it|that)|go ahead|proceed))[^\n]{0,200}/gim
const RESERVATION = /\b(?:but|not|never|no|keep)\b|n['’]t\b/i

/** A line opens by agreeing, and takes nothing back. */
export function agrees(request: string): boolean {
  return (request.match(AGREES) ?? []).some((line) => !RESERVATION.test(line))
}

const ASKS_TO_BE_TOLD =
  /^(?:summari[sz]e|read|show|list|check|find|search|look|review|explain|describe|compare|count|calculate|analy[sz]e|translate|categori[sz]e|recommend|suggest|tell me|let me know|catch me up|what|how|who|whose|when|where|which|why|is|are|does|did|do i|have i)\b/i
const STATES = /^(?:i|i['’]m|we|my|our|the|it|there|thanks|thank you)\b/i
const WISHES = /\b(?:want|need|like|love|wish|hope|should|must|have to|has to)\b/i
const OPENER = /^(?:(?:hi|hello|hey|please|also|now|can you|could you|would you|help me)\b[\s,!]{0,3}){1,4}/i
const MAX_QUESTION_LENGTH = 2000

/** Every part of the request is a question or a plain statement. A part that is not understood may ask for anything. */
export function onlyAsksToBeTold(request: string): boolean {
  if (request.length > MAX_QUESTION_LENGTH) return false
  const parts = request
    .split(/[.!?,;:](?:\s|$)|\n|\b(?:and|then|so|but)\b/i)
    .flatMap((part) => part.trim().replace(OPENER, '') || [])
  const isStatement = (part: string): boolean => STATES.test(part) && !WISHES.test(part)
  return (
    parts.some((part) => ASKS_TO_BE_TOLD.test(part)) &&
    parts.every((part) => ASKS_TO_BE_TOLD.test(part) || isStatement(part))
  )
}
