// The `test` of the tests on real servers. A file shares one real API server, and each test finds it empty.
import { test as base } from 'vitest';
import { type Cluster, clusterOf } from './cluster.ts';
import { type Controller, type ControllerOptions, startController } from './controller.ts';
import { type Proxy, startProxy } from './servers/proxy.ts';
import { type Rig, startRig } from './servers/rig.ts';

interface Fixtures {
  rig: Rig;
  cluster: Cluster;
  /** In front of the API server. Give it to `start` as the options. */
  proxy: Proxy;
  /** Starts a controller that is ended with the test. Its logs are shown if the test fails. */
  start: (args?: string[], options?: Partial<ControllerOptions>) => Promise<Controller>;
}

export const test = base.extend<Fixtures>({
  rig: [
    // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const rig = await startRig();
      await use(rig);
      await rig.stop();
    },
    { scope: 'file' },
  ],
  async cluster({ rig }, use) {
    if (!rig.apiServerRunning()) await rig.startApiServer();
    const cluster = clusterOf(rig.api);
    await cluster.reset();
    await use(cluster);
  },
  async proxy({ rig }, use) {
    const proxy = await startProxy(rig);
    await use(proxy);
    proxy.stop();
  },
  async start({ rig, onTestFailed }, use) {
    const started: Controller[] = [];
    onTestFailed(() => console.error(started.map((controller) => controller.output()).join('\n---\n')));
    await use(async (args, options) => {
      const controller = await startController({ kubeconfig: rig.kubeconfig, args, ...options });
      started.push(controller);
      return controller;
    });
    await Promise.all(started.map((controller) => controller.stop()));
  },
});
