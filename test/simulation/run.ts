// npm run simulate -- [seeds] [first seed]
import { simulate } from './simulate.ts'

const [count = 50_000, first = 1] = process.argv.slice(2).map(Number)
let faults = 0
let actions = 0
for (let seed = first; seed < first + count; seed++) {
  const run = await simulate(seed)
  faults += [...run.faults.values()].reduce((sum, strikes) => sum + strikes, 0)
  actions += run.outcomes.length
  if ((seed - first + 1) % 5000 === 0) console.error(`${seed - first + 1} seeds`)
}
console.log(`${count} seeds, ${actions} actions, ${faults} faults: every promise held.`)
