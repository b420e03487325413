// Calls between the Worker and its objects. RPC drops an error's own fields, so refusals cross as values.
import { EgretError, type ErrorExtras, type ErrorType } from '../core/errors.ts'
import { logError } from './log.ts'

export type Reply =
  { value: unknown } | { error: { type: ErrorType; code: string; message: string; extras: ErrorExtras } }

/** What every object exposes. `address` says which one the caller meant, since an object may be new. */
export interface Served<Address> {
  invoke(address: Address, method: string, args: unknown[]): Promise<Reply>
}

/** A service's public methods, as seen from outside its object. */
export type Remote<Service> = {
  [Name in keyof Service as Service[Name] extends (...args: never[]) => unknown ? Name : never]: Service[Name] extends (
    ...args: infer Args
  ) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never
}

/** The body of an object's `invoke`. */
export async function serve(service: object, method: string, args: unknown[]): Promise<Reply> {
  try {
    return { value: await Reflect.apply(Reflect.get(service, method), service, args) }
  } catch (error) {
    if (!(error instanceof EgretError)) {
      logError('egret.object.failed', error, { 'rpc.method': method })
      throw error
    }
    return { error: { type: error.type, code: error.code, message: error.message, extras: error.extras } }
  }
}

/** A typed client of the named object. An object that fails or is overloaded gives `unavailable`. */
export function remote<Service, Address>(
  namespace: DurableObjectNamespace,
  name: string,
  address: Address,
): Remote<Service> {
  const call = async (method: string, args: unknown[]): Promise<unknown> => {
    // A stub that has seen an exception stays broken, so each call takes a new one.
    const stub = namespace.getByName(name) as unknown as Served<Address>
    const reply = await stub.invoke(address, method, args).catch((error: unknown) => {
      logError('egret.object.unreachable', error, { 'rpc.method': method })
      const message = 'The gateway could not reach its storage. Retry with the same idempotency key.'
      throw new EgretError('unavailable', 'storage_unavailable', message, { retryAfterSeconds: 1 })
    })
    if ('value' in reply) return reply.value
    throw new EgretError(reply.error.type, reply.error.code, reply.error.message, reply.error.extras)
  }
  // Without the exception for `then`, awaiting a client would call the object.
  const get = (_target: object, method: string): unknown =>
    method === 'then' ? undefined : (...args: unknown[]) => call(method, args)
  return new Proxy({}, { get }) as Remote<Service>
}
