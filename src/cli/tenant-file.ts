import type { Scalar } from 'yaml'
import {
  MAX_TENANT_FILE_BYTES,
  MAX_TENANT_FILE_DEPTH,
  parseTenantFile,
  type TenantConfig,
  type TenantFile,
} from '../core/config/tenant-file.ts'
import { EgretError, type Fault } from '../core/errors.ts'
import { parseJson } from '../core/json/parse.ts'
import { NO_BREAK_SPACE, readSourceFile, type SourceFile } from './source-file.ts'

export interface ReadTenantFile extends SourceFile {
  /** As it was written: the body of `PUT /v1/config`. */
  file: TenantFile
  config: TenantConfig
}

export function scalarFault({ type, value }: Scalar): string | undefined {
  if (typeof value === 'number' && !Number.isFinite(value)) return 'must be a finite number'
  return type === 'PLAIN' && /^\u00a0|:\u00a0/.test(`${value}`) ? NO_BREAK_SPACE : undefined
}

/** The faults behind a refusal by the core. Anything else is thrown on. */
export function faultsOf(error: unknown): Fault[] {
  if (!(error instanceof EgretError)) throw error
  const { faults, param: path = '' } = error.extras
  return faults ?? [{ path, message: error.message.replace(path, '').trim() }]
}

/** Throws a `CommandFailure` with one line for each fault. */
export function readTenantFile(path: string): ReadTenantFile {
  const source = readSourceFile(path, {
    kind: 'A tenant file',
    maxBytes: MAX_TENANT_FILE_BYTES,
    whenEmpty: 'For a tenant with the defaults, write {}.',
    scalarFault,
  })
  try {
    const file = parseJson(source.text, MAX_TENANT_FILE_DEPTH)
    return { ...source, file: file as TenantFile, config: parseTenantFile(file) }
  } catch (error) {
    throw source.refuse(faultsOf(error))
  }
}
