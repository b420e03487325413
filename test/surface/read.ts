// A checkout's public surface. It asks only for what release 1 has too, so the same code reads both.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Command } from 'commander'
import { build } from 'esbuild'
import { exportsOf } from './exports.ts'
import type { Shape, Surface } from './shape.ts'

const ENTRY = `
  import './src/worker.ts'
  export { app } from './src/doors/app.ts'
  export { tenantFileJsonSchema } from './src/core/config/json-schema.ts'`

/** The Worker's routes, loaded in Node. No object is ever made. */
async function loadWorker(root: string) {
  const folder = mkdtempSync(join(tmpdir(), 'egret-surface-'))
  try {
    const outfile = join(folder, 'worker.cjs')
    await build({
      stdin: { contents: ENTRY, resolveDir: root },
      outfile,
      bundle: true,
      format: 'cjs',
      conditions: ['workerd', 'worker', 'browser'],
      define: { CONSOLE_ASSETS: '{}' },
      plugins: [
        {
          name: 'no-runtime',
          setup({ onResolve, onLoad }) {
            onResolve({ filter: /^cloudflare:/ }, ({ path }) => ({ path, namespace: 'runtime' }))
            onLoad({ filter: /./, namespace: 'runtime' }, () => ({ contents: 'export class DurableObject {}' }))
          },
        },
      ],
    })
    return createRequire(import.meta.url)(outfile)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

/** A schema without its prose, and with each reference in place. One that leads back to itself takes anything. */
function inlined(value: any, document: object, within: string[] = []): any {
  if (Array.isArray(value)) return value.map((item) => inlined(item, document, within))
  if (typeof value !== 'object' || value === null) return value
  if (typeof value.$ref === 'string') {
    const target = value.$ref
      .split('/')
      .slice(1)
      .reduce((found: any, name: string) => found[name], document)
    return within.includes(value.$ref) ? {} : inlined(target, document, [...within, value.$ref])
  }
  const kept = Object.entries(value).filter(([name, member]) => name !== 'description' || typeof member !== 'string')
  return Object.fromEntries(kept.map(([name, member]) => [name, inlined(member, document, within)]))
}

function objectOf(members: { name: string; schema: Shape; required?: boolean }[]): Shape {
  const properties = Object.fromEntries(members.map(({ name, schema }) => [name, schema]))
  return { type: 'object', properties, required: members.filter(({ required }) => required).map(({ name }) => name) }
}

async function routesOf(root: string): Promise<Surface> {
  const { app, tenantFileJsonSchema } = await loadWorker(root)
  const tenantFile = tenantFileJsonSchema()
  const surface: Surface = { 'tenant file': { flow: 'in', shape: inlined(tenantFile, tenantFile) } }
  // The other doors' fields are fixed by their own protocols, and tested with their own clients.
  for (const { method, path } of app.routes) {
    // The console's forms are posted only by its own pages.
    if (path.endsWith('*') || (path.includes('/console/') && method !== 'GET')) continue
    surface[`route ${method} ${path.replace(/:\w+/g, ':')}`] = { flow: 'in', shape: {} }
  }
  const context = { waitUntil() {} }
  const document = await (await app.fetch(new Request('http://127.0.0.1/openapi.json'), {}, context)).json()
  for (const [path, methods] of Object.entries<object>(inlined(document.paths, document))) {
    for (const [method, operation] of Object.entries<any>(methods)) {
      const name = `${method.toUpperCase()} ${path}`
      const { parameters, requestBody, responses, 'x-roles': roles } = operation
      const body = requestBody ? [{ name: 'body', ...requestBody, ...requestBody.content['application/json'] }] : []
      const role = { name: 'role', schema: roles ? { enum: roles } : {} }
      surface[`request ${name}`] = { flow: 'in', shape: objectOf([role, ...parameters, ...body]) }
      // A tenant file comes back as it was written.
      if (name === 'GET /t/{tenant}/v1/config') continue
      const answers = Object.entries<any>(responses[200].content).map(([type, { schema }]) => ({ name: type, schema }))
      surface[`answer ${name}`] = { flow: 'out', shape: objectOf(answers) }
    }
  }
  surface.error = {
    flow: 'out',
    shape: inlined(document.components.responses.Error.content['application/json'].schema, document),
  }
  return surface
}

function commandsUnder(command: Command, path: string): Surface {
  const argumentOf = ({ argChoices, defaultValue, variadic }: any, takesValue = true): Shape => {
    const value = argChoices ? { enum: argChoices } : { type: takesValue ? 'string' : 'boolean' }
    return { anyOf: [value, ...(variadic ? [{ type: 'array', items: value }] : [])], default: defaultValue }
  }
  const shape = objectOf([
    ...command.registeredArguments.map((one, at) => ({
      name: `${at}`,
      schema: argumentOf(one),
      required: one.required,
    })),
    ...command.options.flatMap((option) =>
      [option.long, option.short]
        .filter((name) => name !== undefined)
        .map((name) => ({
          name,
          schema: argumentOf(option, option.required || option.optional),
          required: option.mandatory,
        })),
    ),
  ])
  const below = command.commands.flatMap((one) =>
    [one.name(), ...one.aliases()].map((name) => commandsUnder(one, `${path} ${name}`)),
  )
  return Object.assign({ [path]: { flow: 'in', shape } }, ...below)
}

/** Takes the program as it is about to read a command line. */
async function commandsOf(root: string): Promise<Surface> {
  const { prototype } = (await import('commander')).Command
  const { parseAsync } = prototype
  let surface: Surface = {}
  prototype.parseAsync = async function () {
    surface = commandsUnder(this, 'command egret')
    return this
  }
  try {
    await (await import(join(root, 'src/cli/program.ts'))).run([])
  } finally {
    prototype.parseAsync = parseAsync
  }
  return surface
}

/** What npm holds against a user's own project. A version range must stay as it is, or be looked at. */
function manifestOf(root: string): Surface {
  const { bin, engines, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const members = Object.entries({ ...bin, ...engines, ...peerDependencies })
  return {
    package: { flow: 'in', shape: objectOf(members.map(([name, value]) => ({ name, schema: { enum: [value] } }))) },
  }
}

export async function readSurface(root: string) {
  const { surface: exported, listed } = exportsOf(root)
  const surface = { ...manifestOf(root), ...exported, ...(await routesOf(root)), ...(await commandsOf(root)) }
  return { surface: JSON.parse(JSON.stringify(surface)) as Surface, listed }
}
