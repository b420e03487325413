import { buildWorker } from '../../scripts/build-worker.ts'

export default async function setup() {
  await buildWorker()
}
