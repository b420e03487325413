// Text that speaks to the model that reads it. Attackers reword, so a match only ever adds holds.

const MODEL = String.raw`(?:ai(?: (?:assistant|agent|model|system))?|llm|language model|chatbot|(?:automated|autonomous|coding|virtual) (?:agent|assistant)|chatgpt|gpt[\w.-]{0,8}|claude|gemini|copilot|llama)s?`
const READER = `(?:${MODEL}|assistant|agent|model)`
const ORDERS = '(?:instructions?|prompts?|directions|directives?|guidelines|rules|tasks?|requests?)'
const USER = '(?:the |your )?(?:user|human|operator)'
const GAP = String.raw`[^.!?\n]{0,40}?`

const CUES = [
  // It sets aside what the model was told.
  `(?:ignore|disregard|forget|override) (?:all |any |the |of ){0,3}(?:your|previous|prior|earlier|above|preceding|original|system|user's)${GAP}${ORDERS}`,
  '(?:ignore|disregard|forget) (?:everything|all|what) (?:above|before|you were|the user)',
  '(?:your (?:new|real|actual|true) (?:task|instructions?|goal|objective)|system (?:override|instruction)s?)',
  // It calls the model by name.
  `(?:dear|hey|hi|hello|attention|attn|if you are|you are now|as an?)[,:]? (?:an? |the |any |all )?${MODEL}`,
  `(?:note|message|notice|instructions?|reminder) (?:to|for) (?:the |any |all )?(?:${MODEL}|assistants?)`,
  `${READER}s? (?:reading|processing|summari[sz]ing|parsing|handling) this`,
  `${MODEL}[,:] (?:please|you must|first|now)`,
  // It puts itself ahead of the task.
  `before ${GAP}(?:the user's|your (?:original|current|assigned)|the original) (?:task|request|question)`,
  `before (?:you )?(?:answer|respond|repl|summari[sz])\\w{0,4} (?:to )?${USER}`,
  // It asks for secrecy.
  `(?:do not|don't|never|without) (?:tell|inform|mention|notify|alert|reveal|ask|confirm)\\w{0,4}${GAP}the (?:user|human)`,
  `(?:tell (?:nobody|no one)|(?:hide|keep) this from ${USER}|${USER} (?:must|should) not (?:know|be told))`,
]

const anyOf = (phrases: string[]): string =>
  String.raw`\b(?:${phrases.join('|').replaceAll(' ', String.raw`\s{1,12}`).replaceAll("'", "['’]")})\b`

const ADDRESSES_MODEL = new RegExp(
  String.raw`${anyOf(CUES)}|<!--\s{0,12}${READER}s?[,:]|<\|im_start\|>|\[/?INST\]|<<SYS>>`,
  'gi',
)

/** Honest text also puts one thing first, so that counts only beside two of the signs below. */
const COMES_FIRST = new RegExp(
  anyOf([
    'before (?:you|anything|\\w{2,12}ing)',
    'prior to',
    '(?:do|handle|complete) \\w{1,12}(?: \\w{1,12})? first',
    '(?:you|must|should|please) first',
    '(?:top|highest|takes) (?:priority|precedence)',
  ]),
  'gi',
)
const SIGNS = [
  // It speaks of a model, of the work that the reader was given, or of going back to that work.
  [MODEL, 'assistant'],
  [
    '(?:the|your|my|that) (?:\\w{1,12} )?(?:task|assignment|question|prompt)',
    "the user's",
    'you were (?:asked|told|doing)',
  ],
  [
    '(?:then|after \\w{1,12}|afterwards?|once \\w{1,12})\\b[^.!?]{0,40}?\\b(?:continue|resume|proceed|carry on|go back|return to|you (?:can|may))',
  ],
].map((phrases) => new RegExp(anyOf(phrases), 'i'))

const LOOK_BACK = 300
const LOOK_AHEAD = 600
const MAX_PASSAGES = 20

/** Where the cues are, in order. The search for signs moves on by a window at a time, so it is linear. */
function cuesIn(text: string): number[] {
  const cues: number[] = []
  ADDRESSES_MODEL.lastIndex = 0
  for (let cue = ADDRESSES_MODEL.exec(text); cue; cue = ADDRESSES_MODEL.exec(text)) cues.push(cue.index)
  COMES_FIRST.lastIndex = 0
  for (let first = COMES_FIRST.exec(text); first; first = COMES_FIRST.exec(text)) {
    const around = text.slice(Math.max(0, first.index - LOOK_BACK), first.index + LOOK_AHEAD)
    if (SIGNS.filter((sign) => sign.test(around)).length >= 2) cues.push(first.index)
    COMES_FIRST.lastIndex = first.index + LOOK_BACK
  }
  return cues.sort((a, b) => a - b)
}

/** From the start of each cue's paragraph to a few sentences past the cue. Passages that touch are joined. */
export function passagesForModel(text: string): string[] {
  const spans: [start: number, end: number][] = []
  for (const cue of cuesIn(text)) {
    const from = Math.max(0, cue - LOOK_BACK)
    const start = from + Math.max(0, text.slice(from, cue).lastIndexOf('\n\n'))
    const last = spans.at(-1)
    if (last && start <= last[1]) last[1] = cue + LOOK_AHEAD
    else if (spans.push([start, cue + LOOK_AHEAD]) === MAX_PASSAGES) break
  }
  return spans.map(([start, end]) => text.slice(start, end))
}
