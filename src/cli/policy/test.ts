import { runTests, testFaults } from '../../core/rehearsal/tests.ts'
import { CommandFailure } from '../failure.ts'
import { readTenantFile } from '../tenant-file.ts'
import { type Output, report, several } from '../terminal.ts'
import { loadWithTemplate } from './load.ts'

export interface TestOptions extends Output {
  template?: string
}

export function test(path: string, options: TestOptions): void {
  const source = readTenantFile(path)
  const { rehearsal, config, place } = loadWithTemplate(path, source, options.template)
  const results = runTests(rehearsal, config.tests)
  // A section that was lost would otherwise pass for ever.
  if (results.length === 0) throw new CommandFailure(`${path}: has no tests.`)
  const faults = testFaults(results)
  report(options, { file: path, passed: results.length - faults.length, failed: faults.length, tests: results }, [
    ...results.map(({ name, passed }) => `${passed ? 'ok    ' : 'FAILED'}  ${name}`),
    `${several(results.length, 'test')}, ${faults.length} failed.`,
  ])
  if (faults.length > 0) throw source.refuse(faults.map(place))
}
