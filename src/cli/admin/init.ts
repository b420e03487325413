import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { parse } from 'yaml'
import { TENANT_SCHEMA_FILE } from '../../core/config/json-schema.ts'
import { tenantUrlOf } from '../connection.ts'
import { createFile } from '../files.ts'
import type { ConnectionOptions } from '../options.ts'
import { PACKAGE_ROOT } from '../package-root.ts'
import { jsonLines, report } from '../terminal.ts'

export interface InitOptions extends ConnectionOptions {
  force?: boolean
}

const STARTER = `
## An Egret tenant. Every section is optional. To use an example, remove the "# " before its lines.
## \`egret check\` finds faults in this file, and \`egret apply\` puts it in force.

## Which calls run, wait for a person (step_up) or are refused (deny). The strictest matching rule wins.
policy:
  ## default is quiet on ordinary work. strict also holds money, personal data and every outside send.
  extends: default
  # rules:
  #   - id: big-refunds
  #     match: { tool: [pay.refund], amount_over: 50000 }
  #     verdict: step_up
  #     approval: { quorum: 2, expires: 30m }
  #   - id: no-main
  #     match: { tool: ["git.push*"] }
  #     when: 'args.branch == "main"'
  #     verdict: deny

## Your own domains, so that a colleague is told from a stranger, and whether amounts are in cents (minor).
# perimeter:
#   domains: [acme.example]
#   amounts: minor

## The servers that the gateway calls. This file only names a secret: \`egret secrets set crm-token\` sets it.
# upstreams:
#   crm:
#     mcp: https://crm.acme.example/mcp
#     headers: { authorization: { secret: crm-token, prefix: "Bearer " } }
#   mail:
#     http: https://mail.acme.example
#     tools: { send: { method: POST, path: /send } }

## What a tool does, where its name does not say.
# catalogue:
#   crm.get_customer: { op: read, data_class: personal }

## Caps that hold across sessions.
# budgets:
#   - { id: sends, match: { operation: [send] }, per: agent, calls: 100, window: hour }

## Tells your systems when a call waits for a person.
# webhooks:
#   - { url: "https://acme.example/hooks", events: [approval.requested], secret: hook-key }

## How long principals, reasons and kept arguments are kept. The log itself stays.
retention:
  details: 90d
`

/** The gateway's own copy where one is named, since that matches its release; else the package's. */
function schemaAddress(path: string, options: ConnectionOptions): string {
  const tenant = tenantUrlOf(options)
  if (tenant) return new URL(`../${TENANT_SCHEMA_FILE}`, tenant).href
  const schema = join(PACKAGE_ROOT, 'dist', TENANT_SCHEMA_FILE)
  const near = relative(dirname(resolve(path)), schema).replaceAll('\\', '/')
  if (isAbsolute(near)) return pathToFileURL(schema).href
  return near.startsWith('../') ? near : `./${near}`
}

export function init(path: string, options: InitOptions): void {
  const schema = schemaAddress(path, options)
  const text = /\.json$/i.test(path)
    ? `${jsonLines({ $schema: schema, ...parse(STARTER) }).join('\n')}\n`
    : `# yaml-language-server: $schema=${schema}\n${STARTER}`
  createFile(path, text, options)
  report(options, { file: path, schema }, [`Wrote ${path}. Edit it, then run: egret apply ${path}`])
}
