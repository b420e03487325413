// The `identity` section of a tenant file: whose JWTs are believed, and whom they stand for.
import * as z from 'zod'
import { agentName, duration, secretRef } from './fields.ts'

const text = z.string().min(1).max(2048)
const claimName = z.string().min(1).max(256).describe('A claim. A dot steps into an object, as in `custom.groups`.')
const oneOrMore = z.union([text, z.array(text).min(1).max(100)], 'must be a string or a list of strings')

const requiredClaims = z
  .record(claimName, z.union([z.boolean(), ...oneOrMore.options], 'must be a string, a list of strings, true or false'))
  .describe(
    "Each of these claims must hold one of the values given. A dot in a claim's name steps into an object, and `scope` and `scp` are split at spaces.",
  )

const publicKey = z
  .looseObject({
    kty: z.enum(['RSA', 'EC', 'OKP']).describe("The key's type. Its other members are those of a public JWK."),
  })
  .refine((key) => !('d' in key), 'is a private key; give only its public half')

const agents = z
  .strictObject({
    require: requiredClaims
      .default({})
      .describe(
        "The claims that tell an agent's token. Without it, every valid token fits, so it is needed where people have roles too.",
      ),
    name: agentName.optional().describe('The one agent that every such token stands for.'),
    name_claim: claimName
      .optional()
      .describe(
        "The claim that names the agent: unless given, `client_id`, `azp`, or an Access service token's `common_name`.",
      ),
    principal_claim: claimName
      .optional()
      .describe(
        'The claim that names the person for whom the agent acts. By default the claim that names approvers, else `sub`.',
      ),
    labels: z.record(claimName, claimName).default({}).describe("The principal's labels, each from a claim."),
  })
  .refine(({ name, name_claim }) => !(name && name_claim), {
    path: ['name'],
    error: 'and name_claim exclude each other',
  })

const httpsUrl = z.url({ protocol: /^https$/, error: 'must be an https URL, since any program can listen at another' })

const login = z.strictObject({
  client_id: z.string().min(1).max(512).describe("The gateway's client id at the provider."),
  client_secret: secretRef.describe("The gateway's client secret at the provider."),
  client_auth: z
    .enum(['basic', 'post'])
    .optional()
    .describe('How the secret is sent. By default in the body, where the provider says that it takes that.'),
  scope: text.default('openid email profile').describe('What to ask the provider for. `openid` is always added.'),
  require: requiredClaims.default({}).describe('Who may sign in. Without it, everyone who has an account there.'),
  principal_claim: claimName
    .optional()
    .describe(
      'The claim that names the person. By default `agents.principal_claim`, else the claim that names approvers, else `email`, else `sub`.',
    ),
  labels: z
    .record(claimName, claimName)
    .optional()
    .describe("The principal's labels, each from a claim. Unless given, `agents.labels`."),
  clients: z
    .record(
      agentName,
      z.strictObject({
        redirect_uris: z.array(httpsUrl).min(1).max(20).describe('The https addresses that this client redirects to.'),
      }),
    )
    .default({})
    .describe(
      'Agent names for the clients that you trust, each known by where it redirects. Others are `client:NAME`.',
    ),
  lifetime: duration('1s', '90d')
    .default('7d')
    .describe('How long a client may go on before its person signs in again.'),
  token_lifetime: duration('1s', '1h').default('1h').describe("How long a client's access token lasts."),
})

const role = z.strictObject({
  require: requiredClaims
    .refine((claims) => Object.keys(claims).length > 0, 'must name a claim')
    .describe('The claims that give this role, at least one. Each must hold one of the values given.'),
})

export const identitySchema = z
  .strictObject({
    issuer: text.describe("The provider's `iss`, exactly."),
    audience: oneOrMore
      .optional()
      .describe(
        'The `aud` that a bearer JWT must hold, or a list of which it must hold one. Needed unless people only sign in through `login`.',
      ),
    jwks: z
      .union(
        [
          z.url({ protocol: /^https?$/, error: 'must be an https URL' }),
          z.object({ keys: z.array(publicKey).min(1).max(32).describe('Public RSA, EC or Ed25519 keys.') }),
        ],
        'must be a URL, or { keys: [...] }',
      )
      .optional()
      .describe('The keys that sign those JWTs, or their URL. Fetched keys are kept for 10 minutes.'),
    login: login.optional().describe('Signs people in at the OpenID provider, for MCP clients and the console.'),
    approvers: z
      .strictObject({
        require: requiredClaims.default({}),
        name_claim: claimName
          .default('email')
          .describe(
            "The claim that gives the person's name, as rules list approvers. An `email` is refused where `email_verified` is false.",
          ),
      })
      .optional()
      .describe('Who may answer held calls.'),
    auditors: role.optional().describe('Who has the auditor role.'),
    admins: role.optional().describe('Who has the admin role.'),
    agents: agents.optional().describe("Which bearer JWTs are agents'."),
  })
  .superRefine((identity, context) => {
    const fault = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', path, message })
    const { login, agents, audience, jwks } = identity
    const people = identity.approvers ?? identity.auditors ?? identity.admins
    if (!login || agents || audience || jwks) {
      const cause = login ? ' to take bearer JWTs, as `agents` does. Who may sign in is `login.require`' : ''
      if (!audience) fault(`is required${cause}`, 'audience')
      if (!jwks) fault(`is required${cause}`, 'jwks')
    }
    if (!login && !people && !agents) fault('must say whom a token stands for: approvers, agents or both')
    if (people && agents && Object.keys(agents.require).length === 0) {
      fault("must name a claim that tells an agent's token from an approver's", 'agents', 'require')
    }
  })

export type Identity = z.output<typeof identitySchema>
export type Login = NonNullable<Identity['login']>
