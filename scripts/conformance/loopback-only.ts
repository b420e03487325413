// Loaded into the suite, whose servers would listen on every interface.
import dns from 'node:dns'
import { Server } from 'node:net'

const { listen } = Server.prototype
const { lookup } = dns

Server.prototype.listen = function (this: Server, port: unknown, ...rest: unknown[]): Server {
  // The suite reads a server's port as soon as `listen` returns, so the address must resolve at once.
  const resolve = (address: string, _: unknown, done: (...args: unknown[]) => void): void =>
    done(null, [{ address, family: 4 }])
  Object.assign(dns, { lookup: resolve })
  try {
    return Reflect.apply(listen, this, [port, '127.0.0.1', ...rest.filter((one) => typeof one === 'function')])
  } finally {
    Object.assign(dns, { lookup })
  }
}
