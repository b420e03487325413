import { policySchema } from '../../src/core/config/policy.ts'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { Rehearsal } from '../../src/core/rehearsal/rehearsal.ts'

/** A session under a tenant file, decided by the core alone. */
export function session(file: object = {}, template?: object) {
  const rehearsal = new Rehearsal(parseTenantFile(file), template && policySchema.parse(template))
  const handle = {
    rehearsal,
    user(text: string) {
      rehearsal.hear(text)
      return handle
    },
    ran(tool: string, args: any, result: unknown) {
      rehearsal.ran({ tool, args }, result)
      return handle
    },
    call: (tool: string, args: any = {}, given: any = {}) => rehearsal.decide({ tool, args }, given),
  }
  return handle
}

/** Each fault of a tenant file that is refused, as `path message`. */
export function faultsOf(file: object, template?: object): string[] {
  try {
    session(file, template)
    return []
  } catch (error: any) {
    return error.extras.faults.map(({ path, message }: any) => `${path} ${message}`)
  }
}
