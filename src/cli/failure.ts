export const EXIT_FAILED = 1
export const EXIT_MISUSE = 2

/** Ends a command with a message on standard error and no stack trace. */
export class CommandFailure extends Error {
  readonly exitCode: number

  constructor(message: string, exitCode: number = EXIT_FAILED) {
    super(message)
    this.exitCode = exitCode
  }
}
