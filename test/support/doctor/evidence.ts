// The evidence of a cluster in which everything works, for tests of the checks that need no server.
import { expect, test } from 'vitest';
import { runChecks } from '../../../src/doctor/checks/checks.ts';
import { resultOfReply } from '../../../src/doctor/evidence/calls.ts';
import { UnavailableError } from '../../../src/doctor/evidence/evidence.ts';
import { examineNode } from '../../../src/doctor/evidence/nodes.ts';
import { toPlanState } from '../../../src/doctor/evidence/plan-state.ts';
import { coreDnsContainer } from '../../../src/inspect/coredns/coredns.ts';
import { findDnsServers } from '../../../src/inspect/coredns/dns-servers.ts';
import { toInstallation } from '../../../src/inspect/installation.ts';
import { gatewayFacts } from '../../../src/inspect/openyurt/raven.ts';
import { podFacts } from '../../../src/inspect/pods/pod-status.ts';
import { findPrograms, titleOf, toWorkload } from '../../../src/inspect/pods/programs.ts';
import { plan } from '../../../src/plan/whole-plan.ts';
import { SOURCES, toSnapshot } from '../../../src/sources/table.ts';
import { readHostResolverManifests, selects } from '../chart.ts';
import { configMap, TUNNEL_IP } from '../objects.ts';
import { settingsFrom } from '../settings.ts';
import { gateway, healthyObjects, OURS, pod, service, TUNNEL_SERVER, workload } from './objects.ts';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const HEALTHY = healthyObjects();

/** kube-apiserver's reply where its own call failed with this error of Go. */
export const goError = (text: string, host = 'node') => [
  500,
  `Get "https://${host}:10250/containerLogs/a/b/c": ${text}`,
];

export function unavailable() {
  throw new UnavailableError('No right.');
}

/** A test changes this, and `diagnose` judges the result. */
function healthyCluster() {
  const cluster = {
    objects: structuredClone(HEALTHY),
    flags: [] as string[],
    /** By the node's name: `[status, text]`, 'silence' or 'no-pod'. Other kubelets are reached. */
    replies: {},
    lease: {
      holder: 'ours-1_id',
      manager: OURS,
      since: '2030-01-02T00:00:00Z',
      renewed: true,
      waitedMs: 20_000,
      termMs: 15_000,
    },
    /** Replaces pieces of the evidence. */
    evidence: {},
    find: (kind: string, name: string) =>
      cluster.objects.find((object) => object.kind === kind && object.metadata.name === name),
    podSpec: (name: string) => (cluster.find('Deployment', name) ?? cluster.find('DaemonSet', name)).spec.template.spec,
    container: (name: string) => cluster.podSpec(name).containers[0],
    remove(kind: string, name: string) {
      cluster.objects = cluster.objects.filter((object) => object !== cluster.find(kind, name));
    },
    /** Adds objects, in place of any of the same name. */
    put(...objects) {
      for (const object of objects) cluster.remove(object.kind, object.metadata.name);
      cluster.objects.push(...objects);
    },
    startPod(name: string, of, host = 'cloud-1') {
      cluster.put({ ...pod(name, host, {}, of.spec.template.metadata.labels), status: structuredClone(READY) });
    },
    /** With its CoreDNS in the pod `resolver`. */
    installHostResolver(host: string) {
      const { objects } = readHostResolverManifests();
      cluster.put(...objects);
      const runsDns = ({ kind, spec }) => kind === 'DaemonSet' && coreDnsContainer(spec.template.spec);
      cluster.startPod('resolver', objects.find(runsDns), host);
    },
    /** Both edge nodes are in the Gateway gw-shop, whose endpoint is edge-2. */
    moveToRaven() {
      cluster.flags.push('--profile=raven');
      cluster.remove('Deployment', TUNNEL_SERVER);
      cluster.remove('Service', 'x-tunnel-server-internal-svc');
      for (const name of ['edge-1', 'edge-2'])
        cluster.find('Node', name).metadata.labels['raven.openyurt.io/gateway'] = 'gw-shop';
      cluster.put(
        configMap('raven-cfg', { 'enable-l7-proxy': 'true' }),
        service('x-raven-proxy-internal-svc', { clusterIP: TUNNEL_IP, ports: [{ port: 10250, protocol: 'TCP' }] }),
        gateway('gw-cloud', 'cloud-1', { exposeType: 'PublicIP', proxyConfig: { proxyHTTPSPort: '10250' } }),
        gateway('gw-shop', 'edge-2'),
        workload('Deployment', 'yurt-manager', { args: ['--controllers=-gateway-dns-controller,*'] }),
      );
    },
  };
  cluster.remove('ConfigMap', 'yurt-tunnel-server-cfg');
  for (const name of ['ours-1', 'ours-2']) cluster.startPod(name, cluster.find('Deployment', OURS));
  cluster.startPod('server-1', cluster.find('Deployment', TUNNEL_SERVER));
  return cluster;
}

export type FakeCluster = ReturnType<typeof healthyCluster>;

function planStateOf({ objects }: FakeCluster, settings) {
  const nodes = objects.filter(({ kind }) => kind === 'Node').map((node) => examineNode(node, settings));
  const snapshot = toSnapshot(settings, (source) => {
    const { resource, scope, toFacts } = SOURCES[source];
    const { name, labelSelector } = scope(settings);
    const [key, value] = labelSelector?.split('=') ?? [];
    return objects
      .filter(({ kind, metadata }) => kind === resource.kind && (!name || metadata.name === name))
      .filter(({ metadata }) => !key || metadata.labels?.[key] === value)
      .map((object) => toFacts(object, settings));
  });
  // Unless the test says otherwise, the controller has written the records.
  const output = snapshot.output ?? { text: plan(snapshot, settings).records.text, otherBytes: 0 };
  return toPlanState({ ...snapshot, output }, nodes, settings, {});
}

function evidenceOf(cluster: FakeCluster) {
  const settings = settingsFrom([`--hosts-file=${hostsFileOf(HEALTHY)}`, ...cluster.flags]);
  const all = (...kinds: string[]) => cluster.objects.filter(({ kind }) => kinds.includes(kind));
  const podsOf = (labels) => all('Pod').filter(({ metadata }) => selects(labels, metadata.labels));
  const workloads = all('Deployment', 'DaemonSet').map((object) => {
    const ready = podsOf(object.spec.template.metadata.labels).filter((each) => podFacts(each)?.ready);
    return toWorkload(object.kind, { ...object, status: { ...object.status, readyReplicas: ready.length } });
  });
  const dnsConfigMaps = new Map(all('ConfigMap').map(({ metadata, data }) => [metadata.name, data]));
  const state = planStateOf(cluster, settings);
  const resultOf = (reply) => {
    if (reply === 'silence') return { kind: 'failed', reply: { kind: 'silence' } };
    return Array.isArray(reply) ? resultOfReply(reply[0], reply[1] ?? '') : { kind: reply ?? 'reached' };
  };
  const ours = workloads.find(({ name }) => name === OURS);
  const pieces = {
    state,
    workloads,
    dnsServers: findDnsServers(workloads, dnsConfigMaps, settings),
    installation: ours && toInstallation(ours, ours.pod.containers[0], {}),
    services: all('Service'),
    systemServices: all('Service'),
    serviceNames: new Set(all('Service').map(({ metadata }) => `${metadata.name}.${metadata.namespace}`)),
    tunnelService: cluster.find('Service', settings.tunnelService),
    tunnelEndpoints: podsOf({ 'k8s-app': TUNNEL_SERVER })
      .map(podFacts)
      .filter(({ ready }) => ready),
    gateways: all('Gateway').map(gatewayFacts),
    ravenConfigs: all('ConfigMap').filter(({ metadata }) => metadata.name === 'raven-cfg'),
    dnsConfigMaps,
    pods: new Map(
      workloads.map((each) => [titleOf(each), podsOf(each.podLabels).flatMap((one) => podFacts(one) ?? [])]),
    ),
    apiServers: podsOf({ component: 'kube-apiserver' }),
    scrapers: findPrograms(workloads, /^metrics-server$/),
    deniedRights: { needed: [], optional: [] },
    lease: cluster.lease,
    outputWriters: { claims: [], others: [] },
    dnsReplies: [{ target: 'Pod ours-1', asked: ['edge-1'], answers: new Map() }],
    kubeletCalls: state.nodes
      .filter(({ offline }) => !offline)
      .map((node) => ({ node, result: resultOf(cluster.replies[node.name]) })),
    pendingRequests: new Map(),
    ...cluster.evidence,
  };
  const gathered = Object.entries(pieces).map(([key, value]) => [key, value === unavailable ? value : () => value]);
  return { options: { dnsServer: [] }, settings, server: 'https://api', ...Object.fromEntries(gathered) };
}

function hostsFileOf(objects) {
  const { args } = objects.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === OURS).spec.template
    .spec.containers[0];
  return args.find((word) => word.startsWith('--hosts-file=')).split('=')[1];
}

export function diagnose(change: (cluster: FakeCluster) => unknown) {
  const cluster = healthyCluster();
  change(cluster);
  const results = runChecks(evidenceOf(cluster));
  const findings = results.flatMap(({ id, findings: all }) => all.map((finding) => ({ check: id, ...finding })));
  const faults = findings.filter(({ cause }) => cause);
  return {
    results,
    /** Each failure and warning once, as "status check cause". */
    verdicts: [...new Set(faults.map(({ status, check, cause }) => `${status} ${check} ${cause}`))],
    /** What they say, with their fixes. */
    text: faults.map(({ summary = '', message, fix }) => `${summary} ${message} ${fix}`).join('\n'),
    of: (check: string) => findings.find((finding) => finding.check === check),
  };
}

/** A test for each row: one fault, all that doctor then reports, and words that it must say. */
export function testFaults(
  rows: [name: string, change: (cluster: FakeCluster) => unknown, verdicts: string[], text?: RegExp][],
) {
  test.for(rows)('%s', ([, change, verdicts, text]) => {
    const found = diagnose(change);
    expect(found.verdicts, found.text).toEqual(verdicts);
    if (text) expect(found.text).toMatch(text);
  });
}
