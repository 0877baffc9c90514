// Two replicas under churn and faults. The seed fixes what happens and in what order, but not the timing.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, CONFIG, CONFIG_MAPS, clusterOf, SERVICE } from '../support/cluster.ts';
import { type ControllerOptions, startController } from '../support/controller.ts';
import { tunnelService } from '../support/objects.ts';
import { type Call, isOutputWrite, isWrite } from '../support/proxy.ts';
import type { Rig } from '../support/rig.ts';
import { until } from '../support/wait.ts';
import { churn, populate } from './churn.ts';
import { EXCLUSIVE, FAULTS } from './faults.ts';
import { outputChecker } from './invariants.ts';
import { createRandom } from './random.ts';
import { type Replica, startReplica } from './replica.ts';

export interface ChaosOptions {
  seed: number;
  /** It goes on until both are reached, and every kind of fault has had its turn. */
  faults: number;
  minutes: number;
  runtime?: Partial<ControllerOptions>;
  /** Called between faults, with the replica that is never killed. */
  observe?: (replica: Replica, faults: number) => Promise<void>;
}

const isChange = (call: Call) => isWrite(call) && ['configmaps', 'services'].includes(call.resource);

export async function runChaos(rig: Rig, options: ChaosOptions) {
  const cluster = clusterOf(rig.api);
  await populate(cluster);
  await rig.backUp();
  // One resyncs often, to mix resyncs with the faults. The other has only its watches to recover with.
  const replicas = [
    await startReplica(rig, ['--dns-sync-period=7s'], options.runtime ?? {}),
    await startReplica(rig, ['--dns-sync-period=24h'], options.runtime ?? {}),
  ];
  const history: string[] = [];
  try {
    await Promise.all(replicas.map((replica) => replica.process.ready()));
    const writes = await injectFaults(rig, cluster, replicas, options, history);
    await checkConvergence(rig, cluster, replicas);
    return { faults: history.length, writes };
  } catch (cause) {
    const logs = replicas.map((replica) => replica.process.output().split('\n').slice(-40).join('\n')).join('\n---\n');
    const last = history.slice(-10).join(', ');
    throw new Error(`${logs}\n\nChaos failed with SEED=${options.seed}: ${cause.message}\nThe last faults: ${last}`, {
      cause,
    });
  } finally {
    await Promise.all(replicas.map((replica) => replica.stop()));
  }
}

async function injectFaults(rig: Rig, cluster: Cluster, replicas: Replica[], options: ChaosOptions, history: string[]) {
  const endsAt = performance.now() + options.minutes * 60_000;
  const check = invariants(replicas);
  const change = churn(cluster, createRandom(options.seed, 'churn'));
  let over = false;
  let lanesLeft = 2;

  /** Two lanes of faults run side by side, so that faults overlap. Each goes through all of its kinds in turn. */
  async function lane(name: string, kinds: string[], observe?: ChaosOptions['observe']) {
    const random = createRandom(options.seed, name);
    const hold = (long?: boolean) => sleep(long ? random.between(3_000, 6_000) : random.between(300, 2_000));
    let queue = random.shuffled(kinds);
    while (!over) {
      const kind = queue.pop();
      history.push(kind);
      await FAULTS[kind]({ rig, cluster, random, target: random.pick(replicas), restartable: replicas[1], hold });
      await hold();
      await observe?.(replicas[0], history.length);
      if (queue.length > 0) continue;
      queue = random.shuffled(kinds);
      if (history.length >= options.faults && performance.now() >= endsAt) break;
    }
    over ||= --lanesLeft === 0;
  }

  async function repeat(ms: number, work: () => unknown) {
    for (; !over; await sleep(ms)) await work();
  }

  const tasks = [
    lane('exclusive', EXCLUSIVE, options.observe),
    lane(
      'network',
      Object.keys(FAULTS).filter((kind) => !EXCLUSIVE.includes(kind)),
    ),
    // A change fails while the API server is down, or where a restore has removed its node.
    repeat(100, () => change().catch(() => {})),
    repeat(50, check.now),
  ];
  try {
    await Promise.all(tasks);
  } finally {
    over = true;
    await Promise.allSettled(tasks);
  }
  check.now();
  return check.writes();
}

/** Writes are read at the proxies, where none is missed, as one would be by a watch across a restart. */
function invariants(replicas: Replica[]) {
  const checkOutput = outputChecker('the ConfigMap');
  const checkFiles = replicas.map((_, index) => outputChecker(`the hosts file of replica ${index}`));
  let pending: Call[] = [];
  let writes = 0;
  return {
    writes: () => writes,
    now: () => {
      pending.push(...replicas.flatMap(({ proxy }) => proxy.forgetCalls().filter(isOutputWrite)));
      for (const call of pending.filter(({ status }) => status < 300).sort((a, b) => a.at - b.at)) {
        checkOutput(JSON.parse(call.body).data['tunnel-nodes']);
        writes++;
      }
      pending = pending.filter(({ status, at }) => status === undefined && performance.now() - at < 30_000);
      for (const [index, replica] of replicas.entries()) {
        assert(replica.restarting || replica.process.running(), `replica ${index} ended by itself`);
        checkFiles[index](replica.hostsText());
      }
    },
  };
}

async function checkConvergence(rig: Rig, cluster: Cluster, replicas: Replica[]) {
  // With no tunnel address the right output depends on the past, which a fresh start does not have.
  if ((await cluster.get(SERVICE))?.spec.clusterIP === 'None') await cluster.delete(SERVICE);
  if (!(await cluster.get(SERVICE))) await cluster.create(tunnelService());
  const records = await freshRecords(rig, cluster);
  const wanted = new Set((await cluster.get(CONFIG))?.data?.['http-proxy-ports']?.match(/\d+/g));

  const converged = async () => {
    for (const text of [await cluster.records(), ...replicas.map((replica) => replica.hostsText())])
      assert.equal(text, records);
    assert.deepEqual(new Set((await cluster.ports()).slice(2).map(({ port }) => String(port))), wanted);
    return true;
  };
  // Watches that were left silent take up to 70 s to be noticed.
  await until('the outputs to equal those of a fresh start', converged, 100_000, 200);

  for (const { proxy } of replicas) proxy.forgetCalls();
  const calls = (match) => replicas.flatMap(({ proxy }) => proxy.calls(match));
  await until('20 renewals', () => calls({ verb: 'update', resource: 'leases' }).length >= 20);
  assert.deepEqual(
    calls((call) => isChange(call) && call.status < 300).map((call) => call.body),
    [],
    'writes went on',
  );
  await converged();
}

async function freshRecords(rig: Rig, cluster: Cluster) {
  const args = ['--leader-elect=false', '--sync-ports=false', '--records-configmap=fresh'];
  const fresh = await startController({ kubeconfig: rig.kubeconfig, args });
  await fresh.waitForLog('records written').finally(() => fresh.stop());
  return cluster.records(`${CONFIG_MAPS}/fresh`);
}
