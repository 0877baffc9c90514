// The agents open no port, so the controller turns what they report into a metric and Events.
import { hostWirings, wiringReports } from '../../inspect/apiserver/wiring-state.ts';
import type { EventRecorder } from '../../kube/events.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import { sleep } from '../../lib/time.ts';
import { trustedApiServers } from '../../plan/records/needed-names.ts';
import { untilSynced } from '../../sources/watch.ts';
import { FailureLog } from '../../telemetry/log.ts';
import type { Caches } from '../caches.ts';
import type { Context } from '../context.ts';

const READ_INTERVAL_MS = 5_000;

/** `recorder` gives nothing on a standby, so that each change makes one Event. */
export async function reportWiring(
  { settings, client, log, metrics, signal }: Context,
  caches: Caches,
  recorder: () => EventRecorder | undefined,
): Promise<void> {
  const { namespace, wiringConfigmap: name } = settings;
  if (name === undefined || !(await untilSynced(caches.recordInputs, signal))) return;
  const failures = new FailureLog(log, "reading the agents' reports again");
  let announced = new Set<string>();

  const report = async (): Promise<void> => {
    const configMap = await client.get(CONFIG_MAPS, { namespace, name }, { signal });
    const snapshot = caches.snapshot();
    const nodes = snapshot.nodes.filter((node) => node.controlPlane).map((node) => node.name);
    const withStaticPod = snapshot.apiServersByComponent && trustedApiServers(snapshot).map((pod) => pod.nodeName);
    const hosts = configMap ? hostWirings(wiringReports(configMap), nodes, withStaticPod) : [];
    const about = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name, uid: configMap?.metadata?.uid };
    const [events, before] = [recorder(), announced];
    announced = new Set();
    metrics.wiring.reset();
    for (const { node, state, reason, message } of hosts) {
      metrics.wiring.set({ node, state, reason }, 1);
      const subject = `${node} ${state} ${reason}`;
      if (events) announced.add(subject);
      if (before.has(subject)) continue;
      const type = state === 'refused' || state === 'restored' ? 'Warning' : 'Normal';
      const title = state.replace(/^./, (letter) => `APIServer${letter.toUpperCase()}`);
      events?.record({ about, type, reason: title, subject, message: `${node}: ${message}` });
    }
  };

  for (; !signal.aborted; await sleep(READ_INTERVAL_MS, signal)) {
    await report().then(
      () => failures.succeeded(),
      (error: unknown) => signal.aborted || failures.failed(error),
    );
  }
}
