// The cluster that the benchmark measures in, and its view of the output.
import { CONFIG_MAPS, clusterOf, LEASE, OUTPUT } from '../support/cluster.ts';
import { tunnelConfig, tunnelService } from '../support/objects.ts';
import { startRig } from '../support/servers/rig.ts';
import { until } from '../support/wait.ts';
import { realNode } from './real-node.ts';
import { type Subject, startSubject } from './subject.ts';

const PATIENCE_MS = 15 * 60_000;

export type World = Awaited<ReturnType<typeof createWorld>>;

export const nodeName = (index: number) => `node-${String(index).padStart(5, '0')}`;

export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<unknown>) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

export async function createWorld(command: string) {
  const rig = await startRig();
  const cluster = clusterOf(rig.api);
  await cluster.create(tunnelService(), tunnelConfig({}));
  const writes: { at: number; text: string }[] = [];
  const stopWatch = await cluster.watch(
    `${CONFIG_MAPS}?fieldSelector=metadata.name=yurt-tunnel-nodes&timeoutSeconds=86400`,
    ({ type, object }) => {
      if (type !== 'DELETED') writes.push({ at: performance.now(), text: `${object.data?.['tunnel-nodes']}\n` });
    },
  );
  let size = 0;
  let guests: string[] = [];
  let subjects: Subject[] = [];

  return {
    cluster,
    apiServer: rig.apiServer,
    writes,
    size: () => size,
    async growTo(nodes: number) {
      const indexes = Array.from({ length: nodes - size }, (_, offset) => size + offset);
      await inParallel(indexes, 8, (index) => cluster.create(realNode(nodeName(index), index)));
      size = nodes;
    },
    async start(resyncSeconds?: number) {
      const subject = await startSubject(command, rig.kubeconfig, resyncSeconds);
      subjects.push(subject);
      return subject;
    },
    /** Adds a node, and says when the API server confirmed it. */
    async join() {
      const name = `guest-${guests.length}`;
      guests.push(name);
      await cluster.create(realNode(name, 1));
      return { name, at: performance.now() };
    },
    /** When the first output was seen that has all these names. */
    async written(names: string[]) {
      const complete = ({ text }) => names.every((name) => text.includes(`\t${name}\n`));
      return (await until(`the record of ${names.at(-1)}`, () => writes.find(complete), PATIENCE_MS, 50)).at;
    },
    /** Back to the bare nodes, with no controller and no output. */
    async reset() {
      await Promise.all(subjects.map((subject) => subject.stop()));
      await inParallel(guests, 8, (name) => cluster.deleteNode(name));
      await Promise.all([cluster.delete(OUTPUT), cluster.delete(LEASE)]);
      [subjects, guests, writes.length] = [[], [], 0];
    },
    async stop() {
      stopWatch();
      await rig.stop();
    },
  };
}
