import { expect, it } from 'vitest'
import { webhooksSchema } from '../../../src/core/config/webhooks.ts'

const parse = (events: string[]) => webhooksSchema.safeParse([{ url: 'https://hooks.example', secret: 's', events }])

it('takes an event that is listed many times, as release 1 did, and limits the different ones', () => {
  expect(parse(Array(101).fill('approval.requested')).data![0]!.events).toEqual(['approval.requested'])
  const different = Array.from(
    { length: 101 },
    (_, at) => `${'*'.repeat(at % 60)}a${'*'.repeat(1 + Math.floor(at / 60))}`,
  )
  expect(parse(different).error!.issues).toMatchObject([{ message: 'must have at most 100 entries' }])
})
