// What the user should know of a change that `setup coredns` goes ahead with.
import { bypassConfigMaps, findBypasses } from '../../inspect/coredns/bypasses.ts';
import { KubeError } from '../../kube/errors.ts';
import { SERVICES } from '../../kube/resources.ts';
import type { Records, SetupPlan } from './changes.ts';
import type { ClusterDns } from './cluster-dns.ts';
import { withOurParts } from './pod-template.ts';
import { interruptsService } from './rollout-state.ts';

export function risks({ initial, title }: ClusterDns, records: Records): string[] {
  const { labels = {}, annotations = {} } = initial.metadata ?? {};
  const manager =
    ('objectset.rio.cattle.io/id' in annotations && 'k3s') ||
    (labels['addonmanager.kubernetes.io/mode'] === 'Reconcile' && 'the addon manager') ||
    labels['app.kubernetes.io/managed-by'];
  return [
    !records.exists &&
      `ConfigMap ${records.name} does not exist yet. Its records are served once the controller has created it.`,
    interruptsService(initial) &&
      'its update strategy lets all pods stop at once, so cluster DNS pauses at each restart.',
    manager && `${manager} manages ${title}, and may overwrite this change. If it does, run this command again.`,
  ].filter((risk) => typeof risk === 'string');
}

/** What will take a node's name past the records, once the plan is applied. */
export async function bypassWarnings(
  dns: ClusterDns,
  { source, after }: SetupPlan,
  records: Records,
): Promise<string[]> {
  const { client, workload, workloads } = dns;
  const planned = { ...workload, pod: withOurParts(dns.template, after.parts).spec ?? workload.pod };
  try {
    const { items: services } = await client.list(SERVICES, { namespace: workload.namespace }, (service) => service);
    const configMaps = await dns.configMapData(bypassConfigMaps(workload, workloads));
    configMaps.set(source.name, { ...configMaps.get(source.name), [source.key]: after.corefile });
    const bypasses = findBypasses(planned, { workloads, services, configMaps }, records, records.names);
    return bypasses.map(({ cause, fix }) => `${cause} ${fix}`);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return [`could not check whether something else answers for the names of nodes: ${error.message}`];
  }
}
