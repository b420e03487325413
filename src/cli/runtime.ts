import { CommandFailure } from './failure.ts'

/** Cloudflare's tools need a later Node than the other commands do. */
export function requireRecentNode(command: string): void {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major > 22 || (major === 22 && minor >= 19)) return
  throw new CommandFailure(
    `egret ${command} needs Node 22.19 or later, and this is ${process.versions.node}. ` +
      'Install Node 24 from https://nodejs.org, or with `nvm install 24`, and run it again.',
  )
}
