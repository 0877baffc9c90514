import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { CoreV1Event, V1ObjectReference } from '@kubernetes/client-node';
import { ExpectedError } from '../lib/errors.ts';
import { PRODUCT } from '../lib/product.ts';
import { truncate } from '../lib/text.ts';
import { now, sleep } from '../lib/time.ts';
import { Trigger } from '../lib/trigger.ts';
import { retry } from './backoff.ts';
import type { KubeClient } from './client.ts';
import { type AttemptObserver, hasStatus } from './errors.ts';
import { EVENTS } from './resources.ts';

const MAX_QUEUED = 1_000;
const MAX_REMEMBERED = 2_000;
const MAX_ATTEMPTS = 5;
const INTERVAL_MS = 100;
/** Repeats of one notice within this time become one update of its count. */
const UPDATE_INTERVAL_MS = 5_000;

export interface Notice {
  readonly about: V1ObjectReference;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  /** Notices that differ in nothing but their message count as repeats. */
  readonly subject: string;
  readonly message: string;
}

/** One notice and its repeats. */
interface Series {
  event: CoreV1Event & { count: number };
  /** The Event in the cluster, once it has been created. */
  name?: string | undefined;
  notBefore: number;
}

/**
 * Sends Events in the background, from a bounded queue. They are best effort, so nothing ever waits for one.
 * As in client-go, a notice that comes again raises the count of its Event.
 */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #observer: AttemptObserver;
  /** The most recent last. */
  readonly #series = new Map<string, Series>();
  readonly #queue = new Set<Series>();
  readonly #trigger = new Trigger();

  constructor(client: KubeClient, observer: AttemptObserver) {
    this.#client = client;
    this.#observer = observer;
  }

  record(notice: Notice): void {
    const { about, reason, subject } = notice;
    const key = JSON.stringify([about.kind, about.namespace, about.name, reason, subject]);
    const series = this.#series.get(key) ?? { event: toEvent(notice), notBefore: 0 };
    const { count, firstTimestamp } = series.event;
    series.event = { ...toEvent(notice), count: count + 1, firstTimestamp };
    if (this.#queue.size >= MAX_QUEUED && !this.#queue.has(series)) {
      return this.#observer.failed(
        new ExpectedError(`an Event was dropped, because ${MAX_QUEUED} are waiting already`),
      );
    }
    this.#series.delete(key);
    this.#series.set(key, series);
    const [oldest = key] = this.#series.keys();
    if (this.#series.size > MAX_REMEMBERED) this.#series.delete(oldest);
    this.#queue.add(series);
    this.#trigger.fire();
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const due = [...this.#queue].find(({ notBefore }) => notBefore <= now());
      if (!due) {
        await this.#trigger.wait(signal, this.#queue.size > 0 ? UPDATE_INTERVAL_MS / 5 : undefined);
        continue;
      }
      this.#queue.delete(due);
      due.notBefore = now() + UPDATE_INTERVAL_MS;
      await this.#send(due, signal).then(
        () => this.#observer.succeeded(),
        (error: unknown) => signal.aborted || this.#observer.failed(error),
      );
      await sleep(INTERVAL_MS, signal);
    }
  }

  async #send(series: Series, signal: AbortSignal): Promise<void> {
    const { event, name } = series;
    const policy = { attempts: MAX_ATTEMPTS, signal };
    // The API server takes an Event about a Node only in this namespace.
    const ref = { namespace: event.involvedObject.namespace ?? 'default', name: name ?? `${PRODUCT}.${randomUUID()}` };
    try {
      const send = (): Promise<unknown> =>
        name
          ? this.#client.patch(EVENTS, ref, event, { signal })
          : this.#client.create(EVENTS, { ...event, metadata: ref }, { signal });
      await retry(send, policy);
      series.name = ref.name;
    } catch (error) {
      if (!name && hasStatus(error, 409)) {
        // The name is ours alone, so an earlier attempt arrived.
        series.name = ref.name;
      } else if (name && hasStatus(error, 404)) {
        // The Event has expired.
        series.name = undefined;
        series.notBefore = 0;
        this.#queue.add(series);
      } else throw error;
    }
  }
}

function toEvent({ about, type, reason, message }: Notice): Series['event'] {
  const timestamp = new Date();
  return {
    metadata: {},
    involvedObject: about,
    type,
    reason,
    message: truncate(message, 1_000),
    count: 0,
    firstTimestamp: timestamp,
    lastTimestamp: timestamp,
    source: { component: PRODUCT },
    reportingComponent: PRODUCT,
    reportingInstance: hostname(),
  };
}
