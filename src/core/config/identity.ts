// The `identity` section of a tenant file: whose JWTs are believed, and whom they stand for.
import * as z from 'zod'
import { agentName } from './fields.ts'

const text = z.string().min(1).max(2048)
const claimName = z.string().min(1).max(256).describe('A claim. A dot steps into an object, as in `custom.groups`.')
const oneOrMore = z.union([text, z.array(text).min(1).max(100)], 'must be a string or a list of strings')

const requiredClaims = z
  .record(claimName, z.union([z.boolean(), ...oneOrMore.options], 'must be a string, a list of strings, true or false'))
  .describe('Each of these claims must hold one of the values given.')

const publicKey = z
  .looseObject({ kty: z.enum(['RSA', 'EC', 'OKP']) })
  .refine((key) => !('d' in key), 'is a private key; give only its public half')

const agents = z
  .strictObject({
    require: requiredClaims.default({}),
    name: agentName.optional().describe('The one agent that every such token stands for.'),
    name_claim: claimName
      .optional()
      .describe(
        "The claim that names the agent: unless given, `client_id`, `azp`, or an Access service token's `common_name`.",
      ),
    principal_claim: claimName.optional().describe('Unless given, the claim that names approvers, else `sub`.'),
    labels: z.record(claimName, claimName).default({}).describe("The principal's labels, each from a claim."),
  })
  .refine(({ name, name_claim }) => !(name && name_claim), {
    path: ['name'],
    error: 'and name_claim exclude each other',
  })

export const identitySchema = z
  .strictObject({
    issuer: text,
    audience: oneOrMore,
    jwks: z.union(
      [
        z.url({ protocol: /^https?$/, error: 'must be an https URL' }),
        z.object({ keys: z.array(publicKey).min(1).max(32) }),
      ],
      'must be a URL, or { keys: [...] }',
    ),
    approvers: z
      .strictObject({ require: requiredClaims.default({}), name_claim: claimName.default('email') })
      .optional(),
    agents: agents.optional(),
  })
  .refine(({ approvers, agents }) => approvers || agents, 'must say whom a token stands for: approvers, agents or both')
  .refine(({ approvers, agents }) => !(approvers && agents) || Object.keys(agents.require).length > 0, {
    path: ['agents', 'require'],
    error: "must name a claim that tells an agent's token from an approver's",
  })

export type Identity = z.output<typeof identitySchema>
