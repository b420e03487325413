// Calls between the Worker and its objects. Each public method of a service is an RPC method of its object.
import { EgretError, type ErrorExtras, type ErrorType } from '../core/errors.ts'
import { jurisdictionOf } from '../core/jurisdiction.ts'
import { logError } from './log.ts'

/** Errors cross as values. Cloudflare would log a thrown one with its message, which can quote a user's text. */
type RpcResult = { value: unknown } | { error: { type: ErrorType; code: string; message: string; extras: ErrorExtras } }

/** A service's public methods, as seen from outside its object. */
export type Remote<Service> = {
  [Name in keyof Service as Service[Name] extends (...args: never[]) => unknown ? Name : never]: Service[Name] extends (
    ...args: infer Args
  ) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never
}

interface Class<Instance> {
  prototype: Instance
}

function storageUnavailable(): EgretError {
  const message = 'The gateway could not reach its storage. Retry with the same idempotency key.'
  return new EgretError('unavailable', 'storage_unavailable', message, { retryAfterSeconds: 1 })
}

function methodsOf(prototype: object): string[] {
  if (prototype === Object.prototype) return []
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype))
  const methods = own.filter(([, { value }]) => typeof value === 'function').map(([name]) => name)
  return [...methods, ...methodsOf(Object.getPrototypeOf(prototype))]
}

/** Runs the body of an RPC method, and gives what `remote` expects. */
export async function rpcResult(method: string, run: () => unknown): Promise<RpcResult> {
  try {
    return { value: await run() }
  } catch (error) {
    if (!(error instanceof EgretError)) logError('egret.object.failed', error, { 'rpc.method': method })
    const { type, code, message, extras } = error instanceof EgretError ? error : storageUnavailable()
    return { error: { type, code, message, extras } }
  }
}

/**
 * Gives an object's class one RPC method for each method of its service, except those that the class has itself.
 * Each takes the object's address first: `ctx.id.name` is missing in an object that was woken by its id.
 */
export function expose<Host extends object, Service extends object, Address>(
  host: Class<Host>,
  service: Class<Service>,
  serviceOf: (object: Host, address: Address) => Service,
): void {
  for (const name of methodsOf(service.prototype)) {
    if (name in host.prototype) continue
    const method = Reflect.get(service.prototype, name) as (...args: unknown[]) => unknown
    function value(this: Host, address: Address, ...args: unknown[]): Promise<RpcResult> {
      return rpcResult(name, () => method.apply(serviceOf(this, address), args))
    }
    Object.defineProperty(host.prototype, name, { value, writable: true, configurable: true })
  }
}

function placed(namespace: DurableObjectNamespace, name: string): DurableObjectNamespace {
  const jurisdiction = jurisdictionOf(name)
  if (jurisdiction === undefined) return namespace
  try {
    return namespace.jurisdiction(jurisdiction)
  } catch (error) {
    // A local server keeps everything on its one machine. Any other failure must not put an object elsewhere.
    if (String(error).includes('not implemented in workerd')) return namespace
    throw error
  }
}

/**
 * A typed client of the named object. One that fails, is overloaded or lacks the method gives `unavailable`.
 * The name of a tenant's object must hold the tenant's id, which says where the object is.
 */
export function remote<Service, Address>(
  namespace: DurableObjectNamespace,
  name: string,
  address: Address,
): Remote<Service> {
  const call = async (method: string, args: unknown[]): Promise<unknown> => {
    let result: RpcResult
    try {
      // A stub that has seen an exception stays broken, so each call takes a new one.
      result = await Reflect.get(placed(namespace, name).getByName(name), method)(address, ...args)
    } catch (error) {
      logError('egret.object.unreachable', error, { 'rpc.method': method })
      throw storageUnavailable()
    }
    if ('value' in result) return result.value
    throw new EgretError(result.error.type, result.error.code, result.error.message, result.error.extras)
  }
  // Without the exception for `then`, awaiting a client would call the object.
  const get = (_target: object, method: string): unknown =>
    method === 'then' ? undefined : (...args: unknown[]) => call(method, args)
  return new Proxy({}, { get }) as Remote<Service>
}
