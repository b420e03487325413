// From an operation's description to the request that a call makes.
import { describe, expect, it } from 'vitest'
import { convert } from '../../src/cli/openapi/convert.ts'
import { fromSwagger } from '../../src/cli/openapi/swagger.ts'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { httpArgsFault } from '../../src/outbound/http-arguments.ts'
import { buildHttpRequest } from '../../src/outbound/http-request.ts'

const server = 'https://api.example'

function toolFrom(document: any) {
  const upstream = parseTenantFile(convert(document, { upstream: 'api', server }).file).upstreams.api!
  const tool = Object.values(upstream.tools!)[0]!
  const fault = (args: any) => httpArgsFault(upstream, tool, args)
  const send = (args: any) => {
    expect(fault(args)).toBeNull()
    const { url, headers, body } = buildHttpRequest(server, tool, args)
    const content = new Response(body as any, { headers })
    return { path: url.href.slice(server.length), headers, body, form: () => content.formData() }
  }
  return { tool, names: Object.keys(tool.input_schema!.properties as object), fault, send }
}

const posting = (post: object, path = '/x') => toolFrom({ openapi: '3.1.0', paths: { [path]: { post } } })
const taking = (type: string, schema: object, encoding?: object) =>
  posting({ requestBody: { content: { [type]: { schema, encoding } } } })
const list = { type: 'array', items: { type: 'string' } }
const object = { type: 'object' }
const FORM = 'application/x-www-form-urlencoded'

describe('a list and an object are written as declared', () => {
  const values = [
    [list, ['a', 'b,c']],
    [object, { R: 1, G: 2 }],
  ] as const

  it.each([
    [{ style: 'form' }, 'x=a&x=b%2Cc', 'R=1&G=2'],
    [{ explode: false }, 'x=a,b%2Cc', 'x=R,1,G,2'],
    [{ style: 'spaceDelimited' }, 'x=a%20b%2Cc', 'x=R%201%20G%202'],
    [{ style: 'pipeDelimited' }, 'x=a%7Cb%2Cc', 'x=R%7C1%7CG%7C2'],
    [{ style: 'deepObject', explode: true }, 'x%5B0%5D=a&x%5B1%5D=b%2Cc', 'x%5BR%5D=1&x%5BG%5D=2'],
    [{ allowReserved: true }, 'x=a&x=b,c', 'R=1&G=2'],
  ])('in a query and a form: %j', (style, ...expected) => {
    for (const [at, [schema, x]] of values.entries()) {
      const parameters = [{ name: 'x', in: 'query', required: true, schema, ...style }]
      expect(posting({ parameters }).send({ x }).path).toBe(`/x?${expected[at]}`)
      expect(taking(FORM, { properties: { x: schema } }, { x: style }).send({ x }).body).toBe(expected[at])
    }
  })

  it.each([
    [{}, 'a,b%2Cc', 'R,1,G,2'],
    [{ explode: true }, 'a,b%2Cc', 'R=1,G=2'],
    [{ style: 'label' }, '.a,b%2Cc', '.R,1,G,2'],
    [{ style: 'label', explode: true }, '.a.b%2Cc', '.R=1.G=2'],
    [{ style: 'matrix' }, ';x=a,b%2Cc', ';x=R,1,G,2'],
    [{ style: 'matrix', explode: true }, ';x=a;x=b%2Cc', ';R=1;G=2'],
  ])('in a path: %j', (style, ...expected) => {
    for (const [at, [schema, x]] of values.entries()) {
      const { send } = posting({ parameters: [{ name: 'x', in: 'path', schema, ...style }] }, '/{x}')
      expect(send({ x }).path).toBe(`/${expected[at]}`)
    }
  })

  it('as JSON, in a parameter with `content` and in a form that names no style', () => {
    const parameters = [{ name: 'x', in: 'query', content: { 'application/json': { schema: object } } }]
    expect(posting({ parameters }).send({ x: { a: 1 } }).path).toBe('/x?x=%7B%22a%22%3A1%7D')
    expect(taking(FORM, { properties: { x: object } }).send({ x: { a: 1 } }).body).toBe('x=%7B%22a%22%3A1%7D')
  })
})

it('gives names that model APIs take, and sends the declared ones', () => {
  const declared = ['Sent<', 'Sent>', 'Sent', 'page[size]', 'page_size', '$top', '名', 'x'.repeat(70)]
  const { names, send, fault } = posting({
    parameters: declared.map((name) => ({ name, in: 'query' })),
    requestBody: { content: { 'application/json': { schema: { properties: { '@type': {} } } } } },
  })
  const safe = ['Sent_lt', 'Sent_gt', 'Sent', 'page_size_2', 'page_size', 'top', 'argument', 'x'.repeat(64), 'type']
  expect(names).toEqual(safe)
  const { path, body } = send(Object.fromEntries(names.map((name) => [name, 'v'])))
  expect([...new URL(path, server).searchParams.keys()]).toEqual(declared)
  expect(body).toBe('{"@type":"v"}')
  expect(fault({ '@type': 'v' })).toBe('args.@type: must be given as the argument "type".')
})

it('sends headers and cookies, and the defaults of those that a call leaves out', () => {
  const { send, fault, tool } = posting({
    parameters: [
      { name: 'Api-Version', in: 'header', required: true, schema: { default: '2025-09-03' } },
      { name: 'X-Mode', in: 'header', required: true, schema: { enum: ['only'] } },
      { name: 'X-Tags', in: 'header', required: true, schema: list },
      { name: 'theme', in: 'cookie' },
      { name: 'limit', in: 'query', schema: { default: 10 } },
    ],
    responses: { 200: { content: { 'text/csv': {} }, headers: { 'X-Cursor': {}, 'Set-Cookie': {} } } },
  })
  expect(send({ 'X-Tags': ['a', 'b'], theme: 'a; b=c' })).toMatchObject({
    path: '/x',
    headers: { 'api-version': '2025-09-03', 'x-mode': 'only', 'x-tags': 'a,b', cookie: 'theme=a%3B%20b%3Dc' },
    body: undefined,
  })
  expect(send({ 'X-Tags': [], 'Api-Version': '1' }).headers['api-version']).toBe('1')
  expect(fault({})).toContain('X-Tags')
  expect(fault({ 'X-Tags': ['a\r\nb: c'] })).toContain('must be one line')
  expect(tool).toMatchObject({ headers: { accept: 'text/csv' }, response_headers: ['x-cursor'] })
  const parameters = [{ name: 'Accept', in: 'header', required: true, schema: { default: 'application/vnd.v3+json' } }]
  expect(posting({ parameters }).send({}).headers).toEqual({ accept: 'application/vnd.v3+json' })
})

it('keeps an argument from leaving its place', () => {
  const parameters = [
    { name: 'x', in: 'path', style: 'label', explode: true, schema: list },
    { name: 'filter', in: 'query', schema: object },
    { name: 'limit', in: 'query', schema: { maximum: 5 } },
  ]
  const { fault, send } = posting({ parameters }, '/{x}/{+rest}?fixed=1')
  expect(send({ x: ['a'], rest: 'b/c?d' }).path).toBe('/.a/b/c%3Fd?fixed=1')
  expect(fault({ x: ['', ''], rest: 'b' })).toContain('args.x: must not be empty')
  expect(fault({ x: ['a'], rest: 'b/../..' })).toContain('args.rest: must not be empty')
  expect(fault({ x: ['a'], rest: 'b', filter: { limit: 9 } })).toContain('as the argument "limit"')
  expect(fault({ x: ['a'], rest: 'b', filter: { fixed: 2 } })).toContain('is set by the tool')
})

describe('a body', () => {
  it('in multipart has files, lists and objects as parts', async () => {
    const file = { type: 'string', format: 'binary' }
    const properties = { one: file, many: { type: 'array', items: file }, tags: list, meta: object }
    const { send, fault } = taking('multipart/form-data', { properties }, { one: { contentType: 'text/csv' } })
    const many = [{ base64: '/wA=', filename: 'a"\r\n.png', content_type: 'image/png' }]
    const form = await send({ one: 'é\n', many, tags: ['a', 'b'], meta: { a: 1 } }).form()
    const [one, other] = [form.get('one'), form.get('many')] as File[]
    expect([one!.type, await one!.text()]).toEqual(['text/csv', 'é\n'])
    expect([other!.name, other!.type, ...(await other!.bytes())]).toEqual(['a"\r\n.png', 'image/png', 255, 0])
    expect([form.getAll('tags'), form.get('meta')]).toEqual([['a', 'b'], '{"a":1}'])
    expect(fault({ one: { base64: '!' } })).toContain('args.one: must be text, or')
  })

  it('that is not an object is one argument, under its declared type', () => {
    expect(taking('application/json-patch+json', list).send({ body: ['a'] })).toMatchObject({
      body: '["a"]',
      headers: { 'content-type': 'application/json-patch+json' },
    })
    const { body, headers } = taking('text/markdown', { type: 'string' }).send({ body: '# a' })
    expect([Buffer.from(body!).toString(), headers['content-type']]).toEqual(['# a', 'text/markdown'])
    expect(taking('application/json', { oneOf: [{ properties: { a: {} } }, list] }).names).toEqual(['a'])
  })
})

it('reads Swagger 2.0, with its defaults', () => {
  const parameters = [
    { name: 'csv', in: 'query', ...list },
    { name: 'tsv', in: 'query', collectionFormat: 'tsv', ...list },
    { name: 'multi', in: 'formData', collectionFormat: 'multi', ...list },
    { $ref: '#/parameters/shared' },
  ]
  const document = fromSwagger({
    swagger: 2,
    host: 'api.example',
    basePath: '/v1',
    parameters: { shared: { name: 'shared', in: 'formData', ...list } },
    paths: { '/x': { post: { parameters } } },
  })
  expect(document.servers).toEqual([{ url: 'https://api.example/v1' }])
  const two = ['a', 'b']
  expect(toolFrom(document).send({ csv: two, tsv: two, multi: two, shared: two })).toMatchObject({
    path: '/x?csv=a,b&tsv=a%09b',
    body: 'multi=a&multi=b&shared=a,b',
  })
})
