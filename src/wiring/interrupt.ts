import { UserError } from '../lib/errors.ts';

/** A shell whose terminal closes sends its signal twice, and so does npx. This is time enough to put files back. */
const REPEAT_MS = 3_000;

/** The first signal ends the wait, so that the change can be taken back. A later one ends the process. */
export function abortOnSignal(): AbortSignal {
  const interrupt = new AbortController();
  const abort = (name: NodeJS.Signals): void => {
    interrupt.abort(new UserError(`interrupted by ${name}`));
    setTimeout(() => process.off(name, abort), REPEAT_MS).unref();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, abort);
  return interrupt.signal;
}
