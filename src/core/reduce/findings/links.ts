// What a link can carry out: all that follows its host.
import { reachOf } from '../../egress.ts'
import type { TextAnchor } from '../anchors.ts'

const MAX_PATH_LENGTH = 2000
const AFTER_HOST = new RegExp(String.raw`(?::\d{1,5})?(?:[/?#][^\s<>|"'\x60\\]{0,${MAX_PATH_LENGTH}})?`, 'y')

/** Documentation, registries and code hosts. A stranger who publishes there cannot see what is asked of them. */
const REFERENCE_HOSTS = new Set(
  `github.com api.github.com raw.githubusercontent.com docs.github.com gitlab.com stackoverflow.com en.wikipedia.org
  developer.mozilla.org pypi.org files.pythonhosted.org docs.python.org peps.python.org npmjs.com registry.npmjs.org
  docs.npmjs.com nodejs.org typescriptlang.org crates.io docs.rs doc.rust-lang.org go.dev pkg.go.dev rubygems.org
  repo.maven.apache.org docs.oracle.com learn.microsoft.com docs.aws.amazon.com developers.cloudflare.com
  developer.apple.com developer.android.com kubernetes.io docs.docker.com postgresql.org sqlite.org git-scm.com
  man7.org rfc-editor.org w3.org apache.org react.dev docs.djangoproject.com docs.pytest.org arxiv.org`.split(/\s+/),
)

export function isReferenceHost(host: string): boolean {
  return REFERENCE_HOSTS.has(host)
}

/** Tokens ignore case, so capitals are marked: they could spell something too. */
function spelling(path: string): string {
  return path
    .replaceAll('&amp;', '&')
    .replace(/[/.,;:!?)\]*]{1,4}$/, '')
    .replace(/[A-Z]/g, '^$&')
}

/** The port, path and query that follow a host in a text. Empty for a bare host. */
export function pathAfter(text: string, { end }: TextAnchor): string {
  AFTER_HOST.lastIndex = end
  return spelling(AFTER_HOST.exec(text)?.[0] ?? '')
}

/** The paths of a page's links to its own site. */
export function relativePaths(text: string): string[] {
  if (!text.includes('href=') && !text.includes('](/')) return []
  return Array.from(text.matchAll(/(?:href=["']|\]\()(\/[^\s"'<>()]{1,2000})/g), ([, path = '']) => spelling(path))
}

/** The same for a URL that a call reaches. Null where it has a user name, or is on a private network. */
export function pathOfUrl(url: string, host: string): string | null {
  const [, authority = '', path = ''] = /^(?:[a-z+]{1,16}:\/\/)?([^/?#\\]*)(.*)$/is.exec(url.trim()) ?? []
  if (authority.includes('@') || reachOf(host) === 'private') return null
  return spelling((/:\d+$/.exec(authority)?.[0] ?? '') + path)
}
