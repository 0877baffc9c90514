import { bypassConfigMaps, findBypasses } from '../../inspect/coredns/bypasses.ts';
import { KubeError } from '../../kube/errors.ts';
import { SERVICES } from '../../kube/resources.ts';
import { publishedNames, type RecordsSource, type SetupPlan } from './changes.ts';
import { type ClusterDns, listCandidates } from './cluster-dns.ts';
import { templateOf, withOurParts } from './pod-template.ts';

/** What will take a node's name past the records, once the plan is applied. */
export async function bypassWarnings(dns: ClusterDns, plan: SetupPlan, records: RecordsSource): Promise<string[]> {
  const { client, workload } = dns;
  const { source, after } = plan;
  const planned = { ...workload, pod: withOurParts(templateOf(dns.initial), after.parts).spec ?? workload.pod };
  try {
    const workloads = (await listCandidates(client, workload.namespace)).map((each) => each.workload);
    const { items: services } = await client.list(SERVICES, { namespace: workload.namespace }, (service) => service);
    const configMaps = await dns.configMapData(bypassConfigMaps(workload, workloads));
    configMaps.set(source.name, { ...configMaps.get(source.name), [source.key]: after.corefile });

    const key = { name: records.recordsConfigmap, key: records.recordsKey };
    const bypasses = findBypasses(
      planned,
      { workloads, services, configMaps },
      key,
      await publishedNames(dns, records),
    );
    return bypasses.map(({ cause, fix }) => `${cause} ${fix}`);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return [`could not check whether something else answers for the names of nodes: ${error.message}`];
  }
}
