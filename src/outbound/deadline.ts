import { EgretError } from '../core/errors.ts'
import { Timeout } from '../core/timeout.ts'

/** The time limit on one exchange with another's server. It ends in `upstream_timeout`. */
export class Deadline extends Timeout {
  constructor(ms: number) {
    super(ms, () => new EgretError('unavailable', 'upstream_timeout', 'The server did not answer in time.'))
  }
}
