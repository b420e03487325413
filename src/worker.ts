export default {
  fetch: (): Response => Response.json({ status: 'ok' }),
}
