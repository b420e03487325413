// What an HTTP request does, by its method and its path.
import { type Findings, isLoopback } from './findings.ts'

interface HttpRequest {
  method: string
  urls: string[]
  text: string
}

/** Elasticsearch, CouchDB, Docker, etcd, Consul, Qdrant and Kubernetes. Other local ports are an app being tried out. */
const DATA_STORE_PORT = /:(9200|5984|237[569]|8500|6333|6443)(\/|$)/
const DELETING_PATH = /[/_.](delete|destroy|purge|wipe|truncate)(_by_query|[_-]?all)?(\/|\?|$)/i
const ACCESS_PATH =
  /\/(collaborators|memberships?|invitations|(deploy_|access_)?keys|permissions|admins|acl)(\/|\?|$)|\/repos\/[^?]{1,200}\/transfer$/i

export function readRequest(findings: Findings, { method, urls, text }: HttpRequest): void {
  const verb = method.toUpperCase()
  if (/^(GET|HEAD|OPTIONS)$/.test(verb)) {
    findings.does('read')
    return
  }
  const real = urls.filter((url) => !isLoopback(url) || DATA_STORE_PORT.test(url))
  const isLocal = urls.length > 0 && real.length === 0
  findings.does(isLocal ? 'write' : verb === 'DELETE' ? 'delete' : 'send')
  if (isLocal) return
  if (verb === 'DELETE' || real.some((url) => DELETING_PATH.test(url))) findings.danger('resources_deleted', text, real)
  else if (real.some((url) => ACCESS_PATH.test(url))) findings.danger('access_granted', text, real)
}
