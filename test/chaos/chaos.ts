// Two replicas under churn and faults. The seed fixes what happens and in what order, but not the timing.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterOf } from '../support/cluster.ts';
import type { ControllerOptions } from '../support/controller.ts';
import { startWebhook } from '../support/servers/admission.ts';
import type { Rig } from '../support/servers/rig.ts';
import { churn, populate } from './churn.ts';
import { checkConvergence } from './convergence.ts';
import { invariants } from './invariants.ts';
import { trackJoins } from './joins.ts';
import { createRandom } from './random.ts';
import { type Replica, startReplica } from './replica.ts';
import type { FaultContext, Lane, Scenario } from './scenario.ts';

export interface ChaosOptions {
  seed: number;
  /** It goes on until both are reached, and every kind of fault has had its turn. */
  faults: number;
  minutes: number;
  runtime?: Partial<ControllerOptions>;
  /** Called between faults, with the replica that is never killed. */
  observe?: (replica: Replica, faults: number) => Promise<void>;
}

type World = Pick<FaultContext, 'rig' | 'cluster' | 'webhook' | 'replicas'>;

export async function runChaos(rig: Rig, scenario: Scenario, options: ChaosOptions) {
  const cluster = clusterOf(rig.api);
  await cluster.reset();
  await populate(cluster);
  const webhook = await startWebhook(rig.api);
  await rig.backUp();
  // One resyncs often, to mix resyncs with the faults. The other has only its watches to recover with.
  const replicas = [
    await startReplica(rig, [...scenario.args, '--dns-sync-period=7s'], options.runtime ?? {}),
    await startReplica(rig, [...scenario.args, '--dns-sync-period=24h'], options.runtime ?? {}),
  ];
  const history: string[] = [];
  try {
    await Promise.all(replicas.map((replica) => replica.process.ready()));
    const result = await injectFaults({ rig, cluster, webhook, replicas }, scenario, options, history);
    await checkConvergence(rig, cluster, replicas);
    return { faults: history.length, ...result };
  } catch (cause) {
    const logs = replicas.map((replica) => replica.process.output().split('\n').slice(-40).join('\n')).join('\n---\n');
    const last = history.slice(-10).join('\n');
    throw new Error(`${logs}\n\nChaos failed with SEED=${options.seed}: ${cause.message}\nThe last faults:\n${last}`, {
      cause,
    });
  } finally {
    await Promise.all(replicas.map((replica) => replica.stop()));
    webhook.stop();
  }
}

async function injectFaults(world: World, scenario: Scenario, options: ChaosOptions, history: string[]) {
  const { cluster, replicas } = world;
  const endsAt = performance.now() + options.minutes * 60_000;
  const check = invariants(replicas);
  const joins = scenario.joinBoundMs ? trackJoins(cluster, replicas, scenario.joinBoundMs) : undefined;
  const change = churn(cluster, createRandom(options.seed, 'churn'));
  const over = new AbortController();
  const firstRounds = new Set(scenario.lanes);

  /** Goes through all of its kinds in turn, again and again. */
  async function runLane(lane: Lane, index: number) {
    const random = createRandom(options.seed, `lane ${index}`);
    const pause = (long?: boolean) => sleep(long ? random.between(...scenario.longHoldMs) : random.between(300, 2_000));
    const hold = (long?: boolean) => pause(long).then(() => joins?.published(over.signal));
    let queue: string[] = [];
    while (!over.signal.aborted) {
      if (queue.length === 0) queue = random.shuffled(Object.keys(lane));
      const kind = queue.pop();
      const target = random.pick(replicas);
      history.push(`${new Date().toISOString()} ${kind} (target: replica ${replicas.indexOf(target)})`);
      // Requests draw as they come, so they get a stream of their own, and do not change what follows.
      await lane[kind]({ ...world, random: createRandom(random.between(0, 2 ** 31), kind), target, hold });
      await pause();
      if (index === 0) await options.observe?.(replicas[0], history.length);
      if (queue.length === 0) firstRounds.delete(lane);
      if (firstRounds.size === 0 && history.length >= options.faults && performance.now() >= endsAt) over.abort();
    }
  }

  async function repeat(ms: number, work: () => unknown) {
    for (; !over.signal.aborted; await sleep(ms)) await work();
  }

  const tasks = [
    ...scenario.lanes.map(runLane),
    // A change fails while the API server is down, or where a restore has removed its node.
    repeat(100, () => change().catch(() => {})),
    repeat(50, check.now),
    ...(joins ? [repeat(1_000, joins.join), repeat(100, joins.check)] : []),
  ];
  try {
    await Promise.all(tasks);
  } finally {
    over.abort();
    await Promise.allSettled(tasks);
  }
  check.now();
  assert(check.departures() > 0, 'no record was seen to leave');
  return { writes: check.writes(), joinDelaysMs: joins?.delaysMs ?? [] };
}
