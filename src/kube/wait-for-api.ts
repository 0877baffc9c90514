import { messageOf } from '../lib/errors.ts';
import { now } from '../lib/time.ts';
import { retry } from './backoff.ts';
import { hasStatus, isTransient } from './errors.ts';

/**
 * Repeats `read` for up to `waitMs` while the API server is away, and says so once on standard error. A pod needs this:
 * after kube-apiserver restarts, the `kubernetes` Service refuses connections until kube-proxy has caught up.
 */
export function waitingForApi<T>(waitMs: number, read: () => Promise<T>): Promise<T> {
  const deadline = now() + waitMs;
  let failures = 0;
  const when = (error: unknown): boolean => {
    // A kube-apiserver that has just come back may answer 403 until it has read the roles.
    const mayPass = isTransient(error) || (failures > 0 && hasStatus(error, 403));
    if (!mayPass || now() >= deadline) return false;
    if (failures++ === 0) process.stderr.write(`Waiting for the API server: ${messageOf(error)}\n`);
    return true;
  };
  return retry(read, { attempts: Number.POSITIVE_INFINITY, when });
}
