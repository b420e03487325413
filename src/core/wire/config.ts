// Changing a tenant file: its review, its candidate and its history.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { LAYERS } from '../policy/document.ts'
import { VERDICTS } from '../policy/vocabulary.ts'
import { actionSchema } from './action.ts'
import { faultSchema, timestamp } from './common.ts'

const jsonObject = z.record(z.string(), z.unknown())
const ruling = z.object({
  verdict: z.enum(VERDICTS).describe('The verdict.'),
  rule: z.string().describe('The rule that gives it.'),
})
const change = {
  tool: z.string().describe('The tool that was called.'),
  was: ruling.describe('What the enforced policy decided.'),
  would: ruling.describe('What would have been decided.'),
}

export const comparisonSchema = z.object({
  judged: z.int().describe('Calls that were judged a second time.'),
  changed: z.int().describe('Those among them whose verdict would differ.'),
  unjudged: z.int().describe('Calls that could not be judged a second time.'),
  summary: z
    .array(z.object({ ...change, count: z.int().describe('How many calls differ so.') }))
    .describe('The differences by tool and rule: the 100 most frequent.'),
  differences: z
    .array(
      z.object({
        action: z.string().describe("The call's action."),
        at: timestamp.describe('When it was decided.'),
        agent: z.string().describe('The agent that made it.'),
        ...change,
      }),
    )
    .describe('Newest first.'),
  next_cursor: z.string().nullable().describe('Gives the next page of differences.'),
})

const candidateHead = {
  id: z.string().describe("The candidate's id."),
  created_at: timestamp.describe('When it was proposed.'),
  by: z.string().describe('Who proposed it.'),
  policy: digest.describe('The hash of its policy.'),
  outdated: z.boolean().describe('The file in force has changed since, so the candidate cannot be promoted.'),
}

export const candidateWrittenSchema = z.object({
  ...candidateHead,
  warnings: z.array(faultSchema).describe('What was accepted, but is probably not what was meant.'),
})
export const candidateSchema = comparisonSchema.extend({
  ...candidateHead,
  file: jsonObject.describe('The candidate tenant file.'),
})
export const candidateDroppedSchema = z.object({
  id: z.string().describe("The candidate's id."),
  dropped: z.literal(true).describe('It no longer judges calls.'),
})

export const promoteSchema = z.strictObject({
  id: z.string().max(64).optional().describe('The candidate that was reviewed. Any other is refused.'),
})

export const revisionSchema = z.object({
  revision: z.int().describe('Counts the versions of the file from 1.'),
  at: timestamp
    .nullable()
    .describe('When it was applied. Null, as `by` is, for a file that a release without history applied.'),
  by: z
    .object({
      name: z.string().describe('Their name.'),
      role: z.string().describe('Their role.'),
      key: z.string().optional().describe('The id of their API key.'),
    })
    .nullable()
    .describe('Who applied it.'),
  hash: digest.describe("Of the file, as the log's `config.written` record has it."),
  engine: z.int().describe('The version of the evaluator that it runs on.'),
  restores: z.int().optional().describe('The revision that a rollback put back.'),
  promotes: z.string().optional().describe('The candidate that it was.'),
  moved_to: z.string().optional().describe('The template version that a rollout moved it to.'),
})

export const wholeRevisionSchema = revisionSchema.extend({ file: jsonObject.describe('The tenant file.') })

export const rollbackSchema = z.strictObject({
  revision: z.int().min(1).describe('The revision to put back in force.'),
  replaces: z.int().min(1).optional().describe('Refuses unless this is the revision in force.'),
})

export const reviewSchema = z.object({
  warnings: z.array(faultSchema).describe('What is probably not what was meant.'),
  unlisted: z.array(z.string()).describe('The upstreams whose tools are not known, so rules about them are unchecked.'),
  rules: z
    .array(
      z.object({
        id: z.string().describe("The rule's id."),
        layer: z.enum(LAYERS).describe('Where it comes from.'),
        verdict: z.enum(VERDICTS).describe('Its verdict.'),
        mode: z.enum(['enforce', 'monitor']).describe('Whether it decides, or is only monitored.'),
        tools: z
          .int()
          .nullable()
          .describe('How many known tools it names. Null where it names none, and so covers all.'),
        last_matched_at: timestamp.nullable().describe('When it last matched a call. Null if it is not known to have.'),
      }),
    )
    .describe('The rules, inherited ones included.'),
})

export const knownToolsSchema = z.object({
  data: z
    .array(
      z.object({
        name: z.string().describe("The tool's name."),
        listed: z.boolean().describe('False for a tool that only the catalogue or a call has named.'),
        annotations: jsonObject.optional().describe("Its server's annotations."),
        classification: actionSchema.shape.classification,
      }),
    )
    .describe('The known tools.'),
  next_cursor: z.null().describe('Always null: the list is whole.'),
  unlisted: reviewSchema.shape.unlisted,
})

export type Comparison = z.output<typeof comparisonSchema>
export type CandidateWritten = z.output<typeof candidateWrittenSchema>
export type CandidateHead = Omit<CandidateWritten, 'warnings'>
export type CandidateView = z.output<typeof candidateSchema>
export type Revision = z.output<typeof revisionSchema>
export type WholeRevision = z.output<typeof wholeRevisionSchema>
export type Review = z.output<typeof reviewSchema>
export type KnownTools = z.output<typeof knownToolsSchema>
