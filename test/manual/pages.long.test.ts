import { globSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { followPage } from './runner.ts'
import { type Stage, startStage } from './stage.ts'

let stage: Stage
beforeAll(async () => {
  stage = await startStage()
})
afterAll(() => stage.close())

test.concurrent.each(globSync(['README.md', 'docs/tutorial.md', 'docs/guides/*.md']))(
  'a reader can follow %s',
  (path) => followPage(stage, path),
  180_000,
)

describe('the runner', () => {
  const follow = (...blocks: string[]) =>
    followPage(stage, 'page.md', blocks.map((block) => `\`\`\`${block}\n\`\`\`\n`).join('\n'))

  test('keeps files and variables from one block to the next', () =>
    follow(
      'js title="a/b.js"\nconsole.log(process.argv[2], 7)',
      'sh\nA=one',
      'sh\nnode a/b.js $A',
      'text output\no… 7',
    ))

  test.each([
    [['sh\ntrue', 'sh\nfalse\ntrue'], /page.md:5: A command failed/],
    [['sh\necho $UNSET'], /UNSET: unbound variable/],
    [['sh\ncurl "$EGRET_URL/v1/keys"'], /missing_key/],
    [['sh\necho one', 'text output\ntwo'], /Not printed: two/],
    [['yaml skip="needs Slack"\nslak: {}'], /slak is not a known field/],
    [['sh\necho https://tools.example'], /off this machine/],
    [['sh\necho egret deploy'], /egret deploy would reach off/],
    [['yaml title="a.yaml"\nb: https://tools.example', 'sh\necho egret apply a.yaml'], /tools.example would reach off/],
    [['sh skip="needs an account"\nif true'], /syntax error/],
    [['sh skip\ntrue'], /needs a reason/],
    [['python\nprint(1)'], /no excerpt/],
  ])('fails on %j', (blocks, message) => expect(follow(...blocks)).rejects.toThrow(message))
})
