import { DEFAULT_LIMITS } from '../doctor/limits.ts'
import { ask, type Output, remark } from '../terminal.ts'

/** Names the command that checks a deployment, and runs it where there is a key and a person says yes. */
export async function offerDoctor({ json }: Output, url: string | undefined, newKey?: string): Promise<void> {
  remark('', 'To check that it works, set EGRET_OPERATOR_KEY and run:', '', `  npx egret doctor ${url ?? 'URL'}`, '')
  const apiKey = newKey ?? process.env.EGRET_OPERATOR_KEY
  if (json || !url || !apiKey || !process.stdin.isTTY) return
  if (!/^y(es)?$/i.test((await ask('Run it now? It makes a tenant, and removes it again. [y/N] ')).trim())) return
  await (await import('../doctor/doctor.ts')).doctor({ ...DEFAULT_LIMITS, url, apiKey })
}
