/** A failure that we foresee. Its message says all that there is to say. */
export class ExpectedError extends Error {}

/** An error that the user can fix. Its message is printed as it is, with no stack trace, and the exit status is 2. */
export class UserError extends ExpectedError {}

export function messageOf(error: unknown): string {
  // A failed connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError && error.message === '') return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system or TLS error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Whether the error is neither one that we foresee, nor a system call's. Its stack is worth printing. */
export function isUnexpected(error: unknown): error is Error {
  return error instanceof Error && !(error instanceof ExpectedError) && !('syscall' in error);
}
