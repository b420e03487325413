// A task is a call that is answered at once with an id, by which its result is fetched later.
import { isJsonObject, type JsonObject } from '../json/value.ts'

/** In revision 2026-07-28 tasks are an extension, which a client and a server each declare. */
export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks'

/** The failure code of a call whose upstream cancelled its task. */
export const TASK_CANCELLED = 'task_cancelled'

export type Task = JsonObject & { taskId: string }

/** The task that a call's result announces, in either revision. Undefined where the result is the tool's own. */
export function announcedTask(params: JsonObject, result: JsonObject): Task | undefined {
  const isAnnounced = params.task !== undefined && !('content' in result)
  const task = result.resultType === 'task' ? result : isAnnounced && result.task
  return isJsonObject(task) && typeof task.taskId === 'string' ? (task as Task) : undefined
}
