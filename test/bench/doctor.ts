// Times `doctor` and `status` on a fleet. Each has a cluster of its own, where kube-apiserver can call stand-ins for the kubelets.
import assert from 'node:assert/strict';
import { runProgram } from '../support/controller.ts';
import { POOL, pod } from '../support/doctor/objects.ts';
import { resetCluster, startStage } from '../support/doctor/stage.ts';
import { EDGE_LABEL } from '../support/objects.ts';
import { until } from '../support/wait.ts';
import { realNode } from './real-node.ts';
import { inParallel, nodeName } from './world.ts';

const NODES_PER_SITE = 25;
const SILENT_SITES = 10;
/** At 5,000 nodes. */
const LIMITS = { healthy: 15, silent: 40 };

const siteOf = (index: number) => `site-${String(Math.floor(index / NODES_PER_SITE)).padStart(3, '0')}`;

async function addFleet({ cluster, dns, startPod }, size: number) {
  const indexes = Array.from({ length: size }, (_, index) => index);
  await inParallel(indexes, 8, async (index) => {
    const node = realNode(nodeName(index), index);
    Object.assign(node.metadata.labels, { [EDGE_LABEL]: 'true', [POOL]: siteOf(index) });
    await cluster.create(node);
    await startPod(pod(`agent-${nodeName(index)}`, nodeName(index)));
  });
  await until('the last record', async () => (await dns.lookup(nodeName(size - 1))).length > 0);
  return indexes;
}

/** Throws where doctor is wrong, or at up to 5,000 nodes, too slow. */
export async function benchDoctor(size: number) {
  const stage = await startStage();
  const world = await resetCluster(stage);
  const { rig, tunnel, controller } = world;
  async function run() {
    const started = performance.now();
    const { stdout } = await runProgram(['doctor', `--kubeconfig=${rig.kubeconfig}`, '--output=json']);
    const faults = JSON.parse(stdout).checks.filter(({ status }) => status !== 'pass');
    return { seconds: (performance.now() - started) / 1000, faults };
  }

  try {
    const indexes = await addFleet(world, size);
    const healthy = await run();
    assert.deepEqual(healthy.faults, []);

    const sites = [...new Set(indexes.map(siteOf))];
    const step = Math.max(2, Math.floor(sites.length / SILENT_SITES));
    const lost = sites.filter((_, index) => index % step === 1).slice(0, SILENT_SITES);
    const silentNodes = new Set(indexes.filter((index) => lost.includes(siteOf(index))).map(nodeName));
    tunnel.answer = (host) => (silentNodes.has(host) ? 'nothing' : 200);
    const silent = await run();
    for (const site of lost) assert.ok(silent.faults[0].message.includes(site), `${site} is not named`);

    const inTime = healthy.seconds < LIMITS.healthy && silent.seconds < LIMITS.silent;
    assert.ok(size > 5_000 || inTime, `doctor took ${healthy.seconds} s and ${silent.seconds} s`);
    return {
      'doctor, healthy, 25 nodes a site (s)': healthy.seconds,
      'doctor, naming 10 silent sites (s)': lost.length < SILENT_SITES ? Number.NaN : silent.seconds,
    };
  } finally {
    await controller()?.stop();
    await stage.stop();
  }
}

/** The median of three runs, beside `plan` on the same cluster. Throws where either finds a fault or a change. */
export async function benchStatus(size: number) {
  const stage = await startStage();
  const world = await resetCluster(stage);
  async function secondsOf(command: string) {
    const runs: number[] = [];
    while (runs.length < 3) {
      const started = performance.now();
      const { status, stdout, stderr } = await runProgram([command, `--kubeconfig=${world.rig.kubeconfig}`]);
      assert.equal(status, 0, stdout + stderr);
      runs.push((performance.now() - started) / 1000);
    }
    return runs.sort((a, b) => a - b)[1];
  }

  try {
    await addFleet(world, size);
    await until('the ConfigMap', async () => (await world.cluster.records()).split('\n').length > size + 3);
    return { 'status (s)': await secondsOf('status'), 'plan, on the same cluster (s)': await secondsOf('plan') };
  } finally {
    await world.controller()?.stop();
    await stage.stop();
  }
}
