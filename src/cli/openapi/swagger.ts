// Swagger 2.0 as OpenAPI 3.0. The library converts; this first writes out the defaults that it would not keep.
import { upgradeFromTwoToThree } from '@scalar/openapi-upgrader/2.0-to-3.0'
import type { JsonObject } from '../../core/json/value.ts'
import { listOf, objectOf, targetOf } from './document.ts'

const DELIMITED: Record<string, string> = { ssv: 'spaceDelimited', pipes: 'pipeDelimited', tsv: 'tabDelimited' }

function stateListFormat(parameter: JsonObject): void {
  if (parameter.type !== 'array') return
  parameter.collectionFormat ??= 'csv'
  const style = DELIMITED[String(parameter.collectionFormat)]
  if (style) Object.assign(parameter, parameter.in === 'formData' ? { 'x-style': style } : { style, explode: false })
}

/** Form fields go as multipart only where the document says so, or where one is a file. */
function stateFormType(document: JsonObject, item: JsonObject, operation: JsonObject): void {
  const fields = [...listOf(item.parameters), ...listOf(operation.parameters)]
    .map(objectOf)
    .map((one) => (typeof one.$ref === 'string' ? objectOf(targetOf(document, one.$ref)) : one))
    .filter((one) => one.in === 'formData')
  if (fields.length === 0) return
  if (fields.some(({ type }) => type === 'file')) operation.consumes = ['multipart/form-data']
  else if (!listOf(operation.consumes ?? document.consumes).includes('multipart/form-data')) {
    operation.consumes = ['application/x-www-form-urlencoded']
  }
}

/** Changes `document`. Throws where it is too broken to convert. */
export function fromSwagger(document: JsonObject): JsonObject {
  const items = Object.values(objectOf(document.paths)).map(objectOf)
  for (const item of items) {
    const operations = Object.values(item).map(objectOf)
    for (const operation of operations) stateFormType(document, item, operation)
    for (const holder of [item, ...operations]) listOf(holder.parameters).map(objectOf).forEach(stateListFormat)
  }
  Object.values(objectOf(document.parameters)).map(objectOf).forEach(stateListFormat)
  const schemes = listOf(document.schemes)
  if (schemes.length === 0 || schemes.includes('https')) document.schemes = ['https']
  return upgradeFromTwoToThree({ ...document, swagger: '2.0' }) as JsonObject
}
