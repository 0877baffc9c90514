// What each test of doctor starts from, and what it does there.
import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { test as base, expect, onTestFinished } from 'vitest';
import { PODS } from '../cluster.ts';
import { bareEnv, runProgram } from '../controller.ts';
import { PROGRAM } from '../paths.ts';
import { runProcess, scratch } from '../process.ts';
import { toolPath } from '../tools/tools.ts';
import { DEPLOYMENTS } from './deployments.ts';
import type { IsolatedOptions } from './isolated-rig.ts';
import { OURS, pod } from './objects.ts';
import { resetCluster, type Stage, startStage } from './stage.ts';

export type World = Awaited<ReturnType<typeof createWorld>>;

async function createWorld(stage: Stage) {
  const working = await resetCluster(stage);
  const { rig, cluster } = working;

  async function doctor(...args: string[]) {
    const { status, stdout, stderr } = await runProgram([
      'doctor',
      `--kubeconfig=${rig.kubeconfig}`,
      '--output=json',
      ...args,
    ]);
    expect(stderr).toBe('');
    const { checks } = JSON.parse(stdout);
    const withStatus = (wanted: string) => checks.filter((check) => check.status === wanted);
    expect(status).toBe(withStatus('fail').length > 0 ? 1 : 0);
    const failures = withStatus('fail').map(({ id, cause }) => `${id} ${cause}`);
    return { checks, withStatus, failures, of: (id: string) => checks.find((check) => check.id === id) };
  }

  /** Pastes a command into a shell that knows no cluster, while rollouts go on. */
  async function paste(command: string) {
    const bin = scratch();
    symlinkSync(toolPath('kubectl'), join(bin, 'kubectl'));
    writeFileSync(join(bin, OURS), `#!/bin/sh\nexec '${process.execPath}' '${PROGRAM}' "$@"\n`, { mode: 0o755 });
    let result;
    const running = runProcess('sh', ['-c', command], {
      cwd: bin,
      env: bareEnv({ HOME: bin, PATH: bin + delimiter + process.env.PATH }),
    }).then((ended) => {
      result = ended;
    });
    while (!result) {
      await Promise.race([running, delay(500)]);
      await working.sync();
    }
    await working.sync();
    expect(result.status, `${command}\n${result.stdout}${result.stderr}`).toBe(0);
  }

  /** Changes an object in any way. */
  async function edit(path: string, change: (object) => void) {
    const object = await cluster.get(path);
    change(object);
    await cluster.put(path, object);
  }

  /** Waits until the DNS and the ConfigMap have this name, and so those of all earlier nodes. */
  async function published(name: string) {
    await expect.poll(() => stage.dns.lookup(name)).not.toEqual([]);
    await expect.poll(() => cluster.records()).toContain(`\t${name}`);
  }

  return {
    ...working,
    published,
    doctor,
    paste,
    edit,
    /** Changes the first container of a Deployment. */
    editContainer: (name: string, change: (container) => void) =>
      edit(`${DEPLOYMENTS}/${name}`, ({ spec }) => change(spec.template.spec.containers[0])),
    argsOf: async (name: string) => (await cluster.get(`${DEPLOYMENTS}/${name}`)).spec.template.spec.containers[0].args,
    async scale(name: string, replicas: number) {
      await cluster.patch(`${DEPLOYMENTS}/${name}`, { spec: { replicas } });
      await working.sync();
    },
    /** Adds nodes that each run a pod. */
    async join(...nodes) {
      for (const node of nodes) {
        await cluster.create(node);
        await working.startPod(pod(`agent-${node.metadata.name}`, node.metadata.name));
      }
      await published(nodes.at(-1).metadata.name);
    },
    async replaceApiServer(object) {
      await cluster.delete(`${PODS}/kube-apiserver?gracePeriodSeconds=0`);
      if (object) await cluster.create(object);
    },
  };
}

/** For a test that needs a kube-apiserver of its own. */
export async function worldWith(options: IsolatedOptions) {
  const stage = await startStage(options);
  onTestFinished(stage.stop);
  const world = await createWorld(stage);
  onTestFinished(() => world.controller()?.stop());
  return world;
}

/** Does `work` again and again, until the test ends or the returned function is called. */
export function keepDoing(work: () => Promise<unknown>, everyMs = 200) {
  let ended: Promise<unknown> = Promise.resolve();
  const timer = setInterval(() => {
    ended = Promise.allSettled([ended, work()]);
  }, everyMs);
  // A request that is still on its way would change the next test's cluster.
  async function stop() {
    clearInterval(timer);
    await ended;
  }
  onTestFinished(stop);
  return stop;
}

export const test = base.extend<{ stage: Stage; world: World }>({
  stage: [
    // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const stage = await startStage();
      await use(stage);
      await stage.stop();
    },
    { scope: 'file' },
  ],
  async world({ stage }, use) {
    const world = await createWorld(stage);
    await use(world);
    await world.controller()?.stop();
  },
});
