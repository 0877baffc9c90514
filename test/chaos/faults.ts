// Every fault of the chaos test. Each starts, lasts for a while, and ends.
import { type Cluster, OUTPUT } from '../support/cluster.ts';
import * as faults from '../support/faults.ts';
import { type Call, type Fault, isWrite, type Match } from '../support/proxy.ts';
import type { Rig } from '../support/rig.ts';
import type { Random } from './random.ts';
import type { Replica } from './replica.ts';

export interface FaultContext {
  rig: Rig;
  cluster: Cluster;
  random: Random;
  /** Either replica. */
  target: Replica;
  /** The replica that may be killed. The other lives throughout, so that a leak has time to show. */
  restartable: Replica;
  /** Waits a short while, or with `long`, past the Lease. */
  hold: (long?: boolean) => Promise<void>;
}

const WATCHES = { verb: 'watch' };
const LATER_PAGES = (call: Call) => call.query.has('continue');
const MATCHES: Match[] = [{}, isWrite, WATCHES, { verb: 'list' }, { resource: 'leases' }, { resource: 'nodes' }];

const answerWith =
  (fault: Fault, match?: Match, long?: boolean) =>
  async ({ target: { proxy }, random, hold }: FaultContext) => {
    const rule = proxy.inject(match ?? random.pick(MATCHES), fault);
    // Or the open watches would never meet it.
    proxy.disturb(WATCHES, (response) => (match === LATER_PAGES ? response.destroy() : response.end()));
    await hold(long);
    rule.remove();
  };

const silence =
  (match?: Match) =>
  async ({ target: { proxy }, random, hold }: FaultContext) => {
    const calls = match ?? random.pick(MATCHES);
    const rule = proxy.inject(calls, faults.silence);
    proxy.silence(calls);
    await hold(true);
    rule.remove();
    // Half are left for the deadlines to find.
    if (random.pick([true, false])) proxy.disturb(calls, (response) => response.destroy());
  };

const editOutput =
  (patch: object) =>
  async ({ cluster, hold }: FaultContext) => {
    await cluster.patch(OUTPUT, patch).catch(() => {});
    await hold();
    await cluster.delete(OUTPUT);
  };

export const FAULTS: Record<string, (scene: FaultContext) => Promise<unknown>> = {
  'status 401': answerWith(faults.status(401)),
  'status 403': answerWith(faults.status(403)),
  'status 409': answerWith(faults.status(409), isWrite),
  'status 410': answerWith(faults.status(410), WATCHES),
  'status 429': answerWith(faults.status(429, { 'Retry-After': '1' })),
  'status 500': answerWith(faults.status(500)),
  'status 503 past the Lease': answerWith(faults.status(503), {}, true),
  '410 in the stream': answerWith(faults.errorInStream(410), WATCHES),
  '410 on page 2': answerWith(faults.status(410), LATER_PAGES),
  'half of page 2': answerWith(faults.halfReply, LATER_PAGES),
  'not JSON': answerWith(faults.notJson),
  'endless line': answerWith(faults.endlessLine, { verb: 'watch', resource: 'nodes' }),
  resets: answerWith(faults.reset),
  'lost replies': answerWith(faults.lostReply, isWrite),
  'forbidden Events': answerWith(faults.status(403), { resource: 'events' }),
  silence: silence(),
  'silent Node watch': silence({ verb: 'watch', resource: 'nodes' }),
  async 'cut line'({ target: { proxy }, hold }) {
    const rule = proxy.injectLines({}, (line, response) => response.end(line.slice(0, line.length / 2)));
    await hold();
    rule.remove();
  },
  async 'CA rotation'({ target, hold }) {
    const publish = await target.proxy.rotateCa();
    await hold();
    publish();
  },
  async pause({ target, hold }) {
    target.process.signal('SIGSTOP');
    await hold(true);
    target.process.signal('SIGCONT');
  },
  kill: ({ restartable, hold }) => restartable.restart('SIGKILL', hold),
  'graceful stop': ({ restartable, hold }) => restartable.restart('SIGTERM', hold),
  'output edited': editOutput({ data: { 'tunnel-nodes': '' } }),
  'output immutable': editOutput({ immutable: true }),
  'output full': editOutput({ data: { 'tunnel-nodes': '', filler: 'x'.repeat(2 ** 20) } }),
  async 'rival writer'({ cluster, hold }) {
    for (let round = 0; round < 3; round++) {
      await cluster.patch(`${OUTPUT}?fieldManager=rival`, { data: { 'tunnel-nodes': `# ${round}` } }).catch(() => {});
      await hold();
    }
  },
  async 'API server killed'({ rig, hold }) {
    await rig.killApiServer();
    await hold();
    await rig.startApiServer();
  },
  'store restored': ({ rig }) => rig.restore(),
};

/** These do not mix with their own kind, or with each other. */
export const EXCLUSIVE = [
  'pause',
  'kill',
  'graceful stop',
  'CA rotation',
  'API server killed',
  'store restored',
  'output edited',
  'output immutable',
  'output full',
];
