// The gateway's promises, as checks on what users saw, what the tools saw, and what the log holds.
import assert from 'node:assert/strict'

export interface Observed {
  records: any[]
  /** Each action that a caller was shown, with the job (one idempotency key) that it belongs to. */
  answers: { job: unknown; action: any }[]
  /** Each time that a tool ran or a caller was authorised. */
  runs: { job: unknown; action: string }[]
}

export function checkPromises({ records, answers, runs }: Observed) {
  const byAction = Map.groupBy(
    records.filter(({ action }) => action),
    ({ action }) => action as string,
  )
  const only = (action: string, type: string) => (byAction.get(action) ?? []).filter((record) => record.type === type)

  for (const { action } of runs) assert.equal(only(action, 'release').length, 1, `${action} ran without a release`)
  for (const [job, own] of Map.groupBy(runs, (run) => run.job)) assert.equal(own.length, 1, `job ${job} ran twice`)
  for (const action of byAction.keys()) {
    assert.equal(only(action, 'decision').length, 1, `${action} is not decided exactly once`)
    assert.equal(only(action, 'outcome').length, 1, `${action} does not end exactly once`)
  }
  for (const [job, own] of Map.groupBy(answers, (answer) => answer.job)) {
    assert.equal(new Set(own.map(({ action }) => action.id)).size, 1, `job ${job} made two actions`)
  }
  const ran = new Set(runs.map(({ action }) => action))
  for (const { action } of answers) {
    const [outcome] = only(action.id, 'outcome')
    assert(outcome, `${action.id} was answered and is not in the log`)
    if (action.ended_at) assert.equal(outcome.status, action.status, `${action.id} is logged with another ending`)
  }
  for (const { action, status, refusal, source } of records.filter(({ type }) => type === 'outcome')) {
    if (status === 'executed') assert(ran.has(action), `${action} is logged as executed and never ran`)
    if (refusal && source === 'gateway') assert(!ran.has(action), `${action} is logged as refused and ran`)
  }
}
