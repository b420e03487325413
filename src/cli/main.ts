#!/usr/bin/env node
import { run } from './program.ts'

// A reader such as `head` has had enough, which is no failure and must also end `egret tail`.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') process.exit()
  process.exitCode = 1
})

await run(process.argv.slice(2))
