// Grammars for the names that enter a log for ever. None admits `@` or a space, so none can be an address or prose.

export const TOOL_NAME: RegExp = /^[A-Za-z0-9_][A-Za-z0-9_.:/-]{0,199}$/
export const AGENT_NAME: RegExp = /^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,63}$/
/** Rules, budgets and secrets. */
export const RULE_ID: RegExp = /^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,63}$/
/** The part of a tool's name before its first dot. */
export const UPSTREAM_NAME: RegExp = /^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/
export const TENANT_SLUG: RegExp = /^[a-z0-9][a-z0-9-]{0,62}$/
