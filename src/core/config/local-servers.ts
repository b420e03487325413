// The `local_servers` section of a tenant file.
import * as z from 'zod'
import { UPSTREAM_NAME } from '../names.ts'

export const localServerName = z.string().regex(UPSTREAM_NAME, 'must be 1 to 64 letters, digits, _ and -')

export const localServersSchema = z
  .record(
    localServerName,
    z.strictObject({
      trusted: z.boolean().optional().describe('Whether annotations, such as `readOnlyHint`, may classify its tools.'),
      pin: z.boolean().optional().describe("`false` takes a changed definition without an admin's word."),
    }),
  )
  .describe('Settings for servers that `egret mcp` wraps, by their `--name`. A server needs no entry.')
