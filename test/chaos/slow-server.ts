// Liveness: an API server that is slow or fails now and then may delay the records, but never stop them.
import * as faults from '../support/servers/faults.ts';
import type { Fault, Match } from '../support/servers/proxy.ts';
import { blockLog } from './faults.ts';
import type { FaultContext, Lane, Scenario } from './scenario.ts';

const MAX_LATENCY_MS = 3_500;

/** The server is the same for both replicas, so neither can leave the work to the other. */
const onBoth =
  (match: Match, fault: Fault, long?: boolean) =>
  async ({ replicas, hold }: FaultContext) => {
    const rules = replicas.map(({ proxy }) => proxy.inject(match, fault));
    await hold(long);
    for (const rule of rules) rule.remove();
  };

const slowAndFailing = (failure: Fault) => (context: FaultContext) => {
  const fail = faults.oneIn(20, failure);
  const fault: Fault = (exchange) =>
    faults.latency(context.random.between(0, MAX_LATENCY_MS))({
      ...exchange,
      forward: () => fail(exchange),
    });
  return onBoth({}, fault, true)(context);
};

const REQUESTS: Lane = {
  'steady latency': onBoth({}, faults.latency(MAX_LATENCY_MS), true),
  'slow replies': onBoth({}, faults.slowReply(MAX_LATENCY_MS), true),
  'slow lists': onBoth({ verb: 'list' }, faults.latency(MAX_LATENCY_MS)),
  'latency, and 503 for one in 20': slowAndFailing(faults.status(503)),
  'latency, and a reset for one in 20': slowAndFailing(faults.reset),
  '429 for one in 5': onBoth({}, faults.oneIn(5, faults.status(429, { 'Retry-After': '2' }))),
  '500 for one in 5': onBoth({}, faults.oneIn(5, faults.status(500))),
  '504 for one in 5': onBoth({}, faults.oneIn(5, faults.status(504))),
};

const endWatches =
  (action: (response) => void) =>
  async ({ replicas, hold }: FaultContext) => {
    for (const { proxy } of replicas) proxy.disturb({ verb: 'watch' }, action);
    await hold();
  };

const STREAMS: Lane = {
  'watches closed': endWatches((response) => response.end()),
  'watches reset': endWatches((response) => response.destroy()),
  'log blocked': blockLog,
};

/** With the default election, since the latency that it survives is a share of its renew deadline. */
export const SLOW_SERVER: Scenario = {
  args: [],
  lanes: [REQUESTS, STREAMS],
  longHoldMs: [12_000, 15_000],
  joinBoundMs: 60_000,
};
