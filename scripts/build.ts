// Builds the package into dist/. With --worker, only the Worker's bundle, which is all that a deployment needs.
import { buildPackage } from './build-package.ts'
import { buildWorker } from './build-worker.ts'

await buildWorker()
if (!process.argv.includes('--worker')) await buildPackage()
