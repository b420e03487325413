// What the gateway tells webhooks and an OpenTelemetry collector. A new kind of event is one line here, and its name
// either in a step of an action's machine or in a record of the tenant's chain.

export type Severity = 'info' | 'warn' | 'error'

const EVENTS = {
  'approval.requested': ['info', 'A call is waiting for approval'],
  'approval.decided': ['info', 'A held call is no longer waiting'],
  'action.ended': ['info', 'A call ended'],
  'action.read_back': ['info', 'A read-back of a call reached its verdict'],
  'approval.remembered': ['warn', 'An approval was made to stand for later calls'],
  'approval.revoked': ['info', 'A standing approval was revoked'],
  'budget.exceeded': ['warn', 'A budget refused a call'],
  'finding.executed_against_verdict': ['error', 'A caller says that it ran a call which was not allowed'],
  'finding.invalid_caller_signature': ['error', "The signature on a caller's report was not valid"],
  'finding.missing_execution': ['warn', 'A caller has not said what became of a call'],
  'finding.outcome_unknown': ['warn', 'Nobody knows whether a call took effect'],
  'finding.read_back_mismatch': ['error', 'A read-back did not find the effect that a call should have had'],
  'breaker.opened': ['warn', 'A breaker opened'],
  'breaker.closed': ['info', 'A breaker closed'],
  'tenant.created': ['info', 'The tenant was created'],
  'config.written': ['warn', 'The tenant file, its policy or its catalogue changed'],
  'candidate.written': ['info', 'A candidate tenant file was put on trial'],
  'candidate.promoted': ['info', 'A candidate tenant file was promoted'],
  'candidate.dropped': ['info', 'A candidate tenant file was dropped'],
  'catalogue.published': ['info', 'A catalogue was published'],
  'template.required': ['warn', 'The tenant was put under a template with locked rules'],
  'template.released': ['warn', 'The tenant was released from its template'],
  'key.created': ['warn', 'An API key was created'],
  'key.revoked': ['warn', 'An API key was revoked'],
  'sign_in.created': ['info', 'Someone signed in through an MCP client'],
  'sign_in.ended': ['info', 'A sign-in was ended'],
  'connection.created': ['info', 'A user connected an account'],
  'connection.expired': ['info', "A provider no longer honours a user's connection"],
  'connection.revoked': ['info', "A user's connection was revoked"],
  'secret.written': ['warn', 'A secret was set'],
  'secret.deleted': ['warn', 'A secret was deleted'],
  'signing_key.rotated': ['warn', 'The signing key was replaced'],
  'signing_key.revoked': ['warn', 'A signing key was revoked'],
  'keyring.rotated': ['info', "The tenant's keys were wrapped anew"],
  'stop.placed': ['warn', 'A stop was placed'],
  'stop.lifted': ['warn', 'A stop was lifted'],
  'window.opened': ['warn', 'A shadow or break-glass window was opened'],
  'window.ended': ['info', 'A window was ended early'],
  'tool.changed': ['warn', "A tool's definition changed"],
  'tool.accepted': ['warn', "A tool's changed definition was accepted"],
  'tool.restored': ['info', 'A tool has its pinned definition again'],
  'tools.changed': ['warn', "Many tools' definitions changed"],
  'tools.accepted': ['warn', 'Many changed definitions were accepted'],
  'tools.pinned': ['info', 'New tools were pinned'],
  'tools.unpinned': ['warn', "A server's pins were removed"],
  'erasure.requested': ['warn', 'An erasure was requested'],
} as const satisfies Record<string, readonly [Severity, string]>

export type EventName = keyof typeof EVENTS

export const EVENT_NAMES = Object.keys(EVENTS) as EventName[]

/** A record of the tenant's chain is an event even where the table has no words for it. */
export function describeEvent(name: string): { severity: Severity; title: string } {
  const [severity, title] = Object.hasOwn(EVENTS, name) ? EVENTS[name as EventName] : (['info', name] as const)
  return { severity, title }
}
