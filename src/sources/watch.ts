import { Reflector } from '../kube/cache/reflector.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, hasStatus, isTimeout, MalformedReplyError, ReplayError, RestoredError } from '../kube/errors.ts';
import type { KubeObject, Resource, Scope } from '../kube/resources.ts';
import { messageOf } from '../lib/errors.ts';
import { Trigger } from '../lib/trigger.ts';
import { FailureLog, type Logger } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';

export interface WatchContext {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** Aborts when the controller is to stop. */
  readonly signal: AbortSignal;
}

/** A reflector, whatever it mirrors. */
export type Input = Pick<
  Reflector<KubeObject, unknown>,
  'subject' | 'synced' | 'current' | 'staleSince' | 'lastError' | 'onChange' | 'refresh' | 'catchUp' | 'run'
>;

/** Returns false if `signal` aborts first. */
export async function untilSynced(inputs: readonly Input[], signal: AbortSignal): Promise<boolean> {
  const progress = new Trigger();
  for (const input of inputs) input.onChange(() => progress.fire());
  while (!inputs.every((input) => input.synced) && !signal.aborted) await progress.wait(signal);
  return !signal.aborted;
}

/** A reflector that counts its failures, and logs them. `ifForbidden` is advice to add to a 403. */
export function watch<T extends KubeObject, V>(
  { client, log, metrics, signal }: WatchContext,
  resource: Resource<T>,
  scope: Scope,
  select: (object: T) => V,
  ifForbidden?: string,
): Reflector<T, V> {
  const failures = new FailureLog(log, `watching ${resource.plural}${scope.name ? ` ${scope.name}` : ''} again`);
  const count = (reason: string): void => metrics.watchRestarts.inc({ resource: resource.plural, reason });
  return new Reflector({
    client,
    resource,
    scope,
    select,
    signal,
    onCurrent: () => failures.succeeded(),
    onRestart: count,
    onFailure: (error) => {
      const reason = reasonFor(error);
      count(reason);
      // A quiet watch expires in the ordinary course of things.
      if (reason === 'expired') log.debug(messageOf(error));
      else if (ifForbidden && hasStatus(error, 403)) failures.failed(`${error.message}. ${ifForbidden}`);
      else failures.failed(error);
    },
  });
}

function reasonFor(error: unknown): string {
  if (error instanceof ApiError) return error.status === 410 ? 'expired' : 'refused';
  if (error instanceof RestoredError || error instanceof ReplayError) return 'restored';
  if (error instanceof MalformedReplyError) return 'malformed';
  return isTimeout(error) ? 'silent' : 'connection';
}
