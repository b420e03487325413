// The console's one table of pages, mounted at /t/{tenant}/console.
import { Hono } from 'hono'
import { EgretError } from '../core/errors.ts'
import type { DoorEnv } from '../doors/context.ts'
import { actionPage, receiptFile } from './activity/action.tsx'
import { searchPage } from './activity/search.tsx'
import { sessionPage } from './activity/session.tsx'
import { approvalPage } from './approvals/approval.tsx'
import { queuePage } from './approvals/queue.tsx'
import { assetResponse } from './assets.ts'
import { healthPage } from './controls/health.tsx'
import { rememberedPage } from './controls/remembered.tsx'
import { stopsPage } from './controls/stops.tsx'
import { toolsPage } from './controls/tools.tsx'
import { archiveFile } from './evidence/archive.ts'
import { bundleFile, evidencePage } from './evidence/evidence.tsx'
import { verifyPage } from './evidence/verify.tsx'
import type { Page } from './page.ts'
import { candidatePage } from './policy/candidate.tsx'
import { historyPage, revisionPage } from './policy/history.tsx'
import { rulesPage } from './policy/rules.tsx'
import { redirect } from './respond.ts'
import { failure, publicFailure, serveForm, servePage } from './serve.tsx'
import { showSignIn, signIn, signOut } from './sign-in.tsx'
import { sectionsFor } from './ui/layout.tsx'
import { visitOf } from './visit.ts'

const PAGES: readonly Page[] = [
  queuePage,
  approvalPage,
  searchPage,
  sessionPage,
  actionPage,
  receiptFile,
  evidencePage,
  bundleFile,
  archiveFile,
  stopsPage,
  toolsPage,
  rememberedPage,
  healthPage,
  rulesPage,
  candidatePage,
  historyPage,
  revisionPage,
]

export const consoleDoor: Hono<DoorEnv> = new Hono<DoorEnv>()

consoleDoor.onError(publicFailure)
consoleDoor.get('/assets/:file', (c) => assetResponse(c.req.param('file')))
consoleDoor.get('/verify', verifyPage)
consoleDoor.get('/sign-in', showSignIn)
consoleDoor.post('/sign-in', signIn)
consoleDoor.post('/sign-out', signOut)

for (const page of PAGES) {
  consoleDoor.get(page.path, (c) => servePage(c, page))
  if (page.forms) consoleDoor.post(page.path, (c) => serveForm(c, page))
}

consoleDoor.get('/', async (c) => {
  const { base, caller } = await visitOf(c)
  return redirect(`${base}/${sectionsFor(caller)[0]?.name.toLowerCase()}`)
})
consoleDoor.get('/*', async (c) =>
  failure(c, await visitOf(c), new EgretError('not_found', 'route_not_found', 'The console has no such page.')),
)
