import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { CoreV1Event, V1ObjectReference } from '@kubernetes/client-node';
import { PRODUCT } from '../lib/product.ts';
import { truncate } from '../lib/text.ts';
import { sleep } from '../lib/time.ts';
import { Trigger } from '../lib/trigger.ts';
import { retry } from './backoff.ts';
import type { KubeClient } from './client.ts';
import { type AttemptObserver, hasStatus } from './errors.ts';
import { EVENTS } from './resources.ts';

const MAX_QUEUED = 1_000;
const MAX_ATTEMPTS = 5;
const INTERVAL_MS = 100;

export interface Warning {
  readonly about: V1ObjectReference;
  readonly reason: string;
  readonly message: string;
}

/** Sends Events in the background, from a bounded queue. They are best effort, so nothing ever waits for one. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #observer: AttemptObserver;
  readonly #queue: CoreV1Event[] = [];
  readonly #trigger = new Trigger();

  constructor(client: KubeClient, observer: AttemptObserver) {
    this.#client = client;
    this.#observer = observer;
  }

  warn(warning: Warning): void {
    if (this.#queue.length >= MAX_QUEUED) this.#observer.failed(new Error(`${MAX_QUEUED} Events are waiting already`));
    else this.#queue.push(toEvent(warning));
    this.#trigger.fire();
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const event = this.#queue.shift();
      if (event) await this.#send(event, signal);
      await (event ? sleep(INTERVAL_MS, signal) : this.#trigger.wait(signal));
    }
  }

  async #send(event: CoreV1Event, signal: AbortSignal): Promise<void> {
    try {
      await retry(() => this.#client.create(EVENTS, event, { signal }), { attempts: MAX_ATTEMPTS, signal });
      this.#observer.succeeded();
    } catch (error) {
      // The name is fixed, so a conflict means that an earlier attempt arrived.
      if (!signal.aborted && !hasStatus(error, 409)) this.#observer.failed(error);
    }
  }
}

function toEvent({ about, reason, message }: Warning): CoreV1Event {
  const timestamp = new Date();
  return {
    metadata: { namespace: about.namespace, name: `${PRODUCT}.${randomUUID()}` },
    involvedObject: about,
    type: 'Warning',
    reason,
    message: truncate(message, 1_000),
    count: 1,
    firstTimestamp: timestamp,
    lastTimestamp: timestamp,
    source: { component: PRODUCT },
    reportingComponent: PRODUCT,
    reportingInstance: hostname(),
  };
}
