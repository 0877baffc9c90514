import { UserError } from '../lib/errors.ts';

/** The first signal ends the wait, so that the change can be taken back. A second ends the process. */
export function abortOnSignal(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(name, () => interrupt.abort(new UserError(`interrupted by ${name}`)));
  }
  return interrupt.signal;
}
