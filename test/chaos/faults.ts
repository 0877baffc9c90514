// Safety: whatever breaks, no output is ever wrong, and all are right again once the faults stop.
import { PRODUCT } from '../../src/lib/product.ts';
import { OUTPUT } from '../support/cluster.ts';
import { QUICK_ELECTION } from '../support/controller.ts';
import * as admission from '../support/servers/admission.ts';
import * as faults from '../support/servers/faults.ts';
import { type Call, type Fault, isWrite, type Match } from '../support/servers/proxy.ts';
import type { FaultContext, Lane, Scenario } from './scenario.ts';

const WATCHES = { verb: 'watch' };
const INPUTS = [
  ...['nodes', 'services', 'leases'].map((resource) => ({ resource })),
  ...['yurt-tunnel-nodes', 'yurt-tunnel-server-cfg'].map((name) => ({ name })),
];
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

const judgeWrites =
  (answer: admission.Answer) =>
  async ({ webhook, hold }: FaultContext) => {
    // Only the controller's, so that the churn goes on.
    webhook.answer = (request) => (request.options.fieldManager === PRODUCT ? answer : admission.allow)(request);
    await hold(true);
    webhook.answer = admission.allow;
  };

export async function blockLog({ target, hold }: FaultContext) {
  const unblock = target.log.block();
  await hold(true).finally(unblock);
}

const REQUESTS: Lane = {
  latency: (context) => answerWith(faults.latency(context.random.between(100, 2_000)), {}, true)(context),
  'slow replies': (context) => answerWith(faults.slowReply(context.random.between(100, 2_000)), {}, true)(context),
  '503 for one in 3': answerWith(faults.oneIn(3, faults.status(503)), {}, true),
  'webhook refuses': judgeWrites(admission.refuse('not allowed')),
  'webhook undoes': judgeWrites(admission.undo),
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
  async 'rival writer'({ cluster, hold }) {
    for (let round = 0; round < 3; round++) {
      await cluster.patch(`${OUTPUT}?fieldManager=rival`, { data: { 'tunnel-nodes': `# ${round}` } }).catch(() => {});
      await hold();
    }
  },
};

const PROCESSES: Lane = {
  'log blocked': blockLog,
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
  kill: ({ replicas, hold }) => replicas[1].restart('SIGKILL', hold),
  'graceful stop': ({ replicas, hold }) => replicas[1].restart('SIGTERM', hold),
  'output edited': editOutput({ data: { 'tunnel-nodes': '' } }),
  'output immutable': editOutput({ immutable: true }),
  'output full': editOutput({ data: { 'tunnel-nodes': '', filler: 'x'.repeat(2 ** 20) } }),
  async 'API server killed'({ rig, hold }) {
    await rig.killApiServer();
    await hold();
    await rig.startApiServer();
  },
  async 'store restored'({ rig, replicas }) {
    await rig.restore();
    // A real restore takes minutes, and breaks every watch. One that was between two requests could miss ours.
    for (const { proxy } of replicas) {
      for (const match of INPUTS) proxy.inject({ ...WATCHES, ...match }, faults.reset, 1);
      proxy.disturb(WATCHES, (response) => response.destroy());
    }
  },
};

export const EVERY_FAULT: Scenario = { args: QUICK_ELECTION, lanes: [PROCESSES, REQUESTS], longHoldMs: [3_000, 6_000] };
