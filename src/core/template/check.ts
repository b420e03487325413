// A version can never be changed, so one that no tenant could extend is refused before it is stored.
import { egressFaults } from '../config/references.ts'
import type { NamedTemplate } from '../config/template.ts'
import type { Values } from '../config/values.ts'
import type { EgressEnv } from '../egress.ts'
import type { Fault } from '../errors.ts'
import { expandPolicy } from '../policy/expand.ts'
import { valuesRead } from '../policy/values-read.ts'
import { Rehearsal } from '../rehearsal/rehearsal.ts'
import { runTests, testFaults } from '../rehearsal/tests.ts'
import { refuseFaults } from '../validate.ts'
import { type Blame, declarationsOf, inherit, placing } from './inherit.ts'
import { placeholderFaults, valueAt, valueFault } from './values.ts'

const MAX_CHAIN = 8

function* sampleFaults({ values = {} }: NamedTemplate): Generator<Fault> {
  for (const [name, declaration] of Object.entries(values)) {
    for (const field of ['default', 'example'] as const) {
      const message = declaration[field] !== undefined && valueFault(declaration, declaration[field])
      if (message) yield { path: `values.${name}.${field}`, message }
    }
  }
}

/** Tries the template on a tenant that has only its defaults and examples. Throws for a fault, and gives the warnings. */
export function checkTemplate(template: NamedTemplate, parents: NamedTemplate[], env: EgressEnv): Fault[] {
  const refuse = (faults: Fault[], code = 'invalid_config'): void => {
    if (faults.length > 0) throw refuseFaults(code, faults)
  }
  const chain = [...parents, template]
  const tooLong = { path: 'policy.extends', message: `would make a chain of over ${MAX_CHAIN} templates` }
  const declared = declarationsOf(chain)
  refuse([
    ...(chain.length > MAX_CHAIN ? [tooLong] : []),
    ...sampleFaults(template),
    ...placeholderFaults(template, declared),
  ])

  const samples = Object.entries(declared).map(([name, one]) => [name, one.default ?? one.example])
  const blame: Blame = (within, { path, message }) => {
    if (within !== template)
      return { path: 'policy.extends', message: `brings ${path} of ${within.ref}, which ${message}` }
    const name = valueAt(template, path)
    return { path, message: name ? `is filled by values.${name}, and ${message}` : message }
  }
  const { config, policies, warnings, place } = inherit({ values: Object.fromEntries(samples) as Values }, chain, blame)
  refuse(egressFaults(config, env).map(place))
  const inPolicy = (fault: Fault): Fault => ({ ...fault, path: fault.path.replace(/^template\b/, 'policy') })
  placing(inPolicy, () => expandPolicy({}, policies, config))
  const read = valuesRead({ rules: policies.at(-1)?.rules, contracts: template.contracts }, [])
  const unknown = [...read].filter((name) => !Object.hasOwn(declared, name))
  if (config.tests)
    refuse(testFaults(runTests(new Rehearsal(config, policies), config.tests)).map(place), 'tests_failed')
  return [
    ...warnings,
    ...unknown.map((name) => ({ path: 'policy', message: `reads values.${name}, which is not declared` })),
  ]
}
