import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { anchorOf } from '../../scripts/docs/markdown.ts'

const pages = globSync(['README.md', 'docs/**/*.md'])
const proseOf = (path: string) => readFileSync(path, 'utf8').replace(/^ *```[\s\S]*?^ *```$/gm, '')
const headingsOf = (path: string) => Array.from(proseOf(path).matchAll(/^#+ (.*)/gm), ([, words]) => anchorOf(words))

/** Each relative link of a page, as a path from the checkout and an optional anchor. */
function linksOf(page: string) {
  return Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(#[^)]*)?\)/g), ([, path, anchor]) => ({
    path: path ? join(dirname(page), path) : page,
    anchor,
  }))
}

test.each(pages)('every link in %s leads to a file and a heading', (page) => {
  const broken = linksOf(page).filter(
    ({ path, anchor }) => !existsSync(path) || (anchor && !headingsOf(path).includes(anchor)),
  )
  expect(broken).toEqual([])
})

test('the index lists every page', () => {
  const listed = ['README.md', 'docs/README.md', ...linksOf('docs/README.md').map(({ path }) => path)]
  expect(pages.length).toBeGreaterThan(2)
  expect(pages.filter((page) => !listed.includes(page))).toEqual([])
})

test('the pages that the code names exist', () => {
  const missing = globSync('{src,scripts,test,examples}/**/*.{ts,tsx,py,yaml}').flatMap((file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(/(?<![\w/])docs\/[\w/-]+\.md/g), ([page]) => ({ file, page })),
  )
  expect(missing.filter(({ page }) => !existsSync(page))).toEqual([])
})

test('the source files and tests that the pages name exist', () => {
  const named = pages.flatMap((page) =>
    Array.from(proseOf(page).matchAll(/`((?:src|test|scripts)\/[\w./-]+)`/g), ([, path]) => ({ page, path })),
  )
  expect(named.filter(({ path }) => !existsSync(path))).toEqual([])
})
