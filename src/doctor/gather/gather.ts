import type { Given } from '../../config/flags.ts';
import { type Installation, layeredSettings, namesNoTunnel, withoutOtherInstalls } from '../../inspect/installation.ts';
import { toWorkload } from '../../inspect/pods/programs.ts';
import { KubeError } from '../../kube/errors.ts';
import { SERVICES, WORKLOADS } from '../../kube/resources.ts';
import { DeadlineError, withDeadline } from '../../lib/time.ts';
import { type DoctorOptions, type Evidence, type Gathered, UnavailableError } from '../evidence/evidence.ts';
import { findApiServers } from './apiservers.ts';
import { readPendingRequests } from './certificate-requests.ts';
import { askDnsServers } from './dns-replies.ts';
import { readDnsConfigMaps, readDnsReplicas, readDnsServers } from './dns-servers.ts';
import { readTunnelEndpoints } from './endpoints.ts';
import { reviewRights } from './installation.ts';
import { callKubelets, type OnProgress } from './kubelet-calls.ts';
import { awaitRenewal } from './lease.ts';
import { readGateways, readProfile, readRavenConfigs } from './openyurt.ts';
import { watchOutput } from './output-writers.ts';
import { readPlanState } from './plan-state.ts';
import { briefly, Reader } from './reader.ts';
import { findScrapers } from './scrapers.ts';

/** For a whole piece of evidence, which may take hundreds of pages. Each request has a far shorter one. */
const EVIDENCE_DEADLINE_MS = 90_000;

/** Everything starts at once, and waits only for what it is made from. */
export async function gather(
  reader: Reader,
  options: DoctorOptions,
  given: Given,
  installation: Promise<Installation | undefined>,
  onProgress: OnProgress,
): Promise<Evidence> {
  const installed = await installation.catch(() => undefined);
  const { namespace } = layeredSettings(given, installed);
  const workloads = Promise.all([
    reader.map(WORKLOADS.deployment, { namespace }, (object) => toWorkload('Deployment', object)),
    reader.map(WORKLOADS.daemonset, { namespace }, (object) => toWorkload('DaemonSet', object)),
  ]).then((lists) => lists.flat());
  const services = reader.list(SERVICES, { namespace });

  const profile = !installed && namesNoTunnel(given) ? await readProfile(reader, workloads, services) : undefined;
  const settings = layeredSettings(
    profile ? { ...given, flags: { ...given.flags, profile: [profile] } } : given,
    installed,
  );
  const isRaven = settings.profile === 'raven';

  const state = withDeadline(EVIDENCE_DEADLINE_MS, undefined, () => readPlanState(reader, settings, options));
  const dnsServers = workloads.then((found) =>
    readDnsServers(reader, withoutOtherInstalls(found, installed), settings),
  );
  const dnsReplicas = dnsServers.then((found) => readDnsReplicas(reader, found));
  // These have no common deadline: with --all they take as long as the cluster is large.
  const kubeletCalls = state.then((found) => callKubelets(reader, found, { ...options, ...settings }, onProgress));

  const [calls, pendingRequests, parts] = await Promise.all([
    settle(kubeletCalls),
    settle(kubeletCalls.then((found) => readPendingRequests(reader, found))),
    settleAll({
      installation,
      workloads,
      services,
      state,
      dnsServers,
      dnsReplicas,
      deniedRights: installation.then((found) => reviewRights(reader, found)),
      systemServices: namespace === 'kube-system' ? services : reader.list(SERVICES, { namespace: 'kube-system' }),
      serviceNames: reader
        .map(SERVICES, {}, ({ metadata }) => [`${metadata?.name}.${metadata?.namespace}`, metadata] as const)
        .then((names) => new Map(names)),
      tunnelService: reader.get(SERVICES, { namespace, name: settings.tunnelService }),
      tunnelEndpoints: readTunnelEndpoints(reader, settings),
      gateways: isRaven ? readGateways(reader) : Promise.resolve([]),
      ravenConfigs: isRaven ? readRavenConfigs(reader, settings.tunnelConfig) : Promise.resolve([]),
      lease: awaitRenewal(reader, settings),
      outputWriters: watchOutput(reader, settings),
      dnsConfigMaps: dnsServers.then(async (found) => readDnsConfigMaps(reader, found, await workloads, settings)),
      dnsReplies: askDnsServers(reader, options.dnsServer, settings, { state, dnsReplicas, services }),
      apiServers: state
        .then(
          ({ allNodes }) => allNodes,
          () => [],
        )
        .then((nodes) => findApiServers(reader, nodes)),
      scrapers: findScrapers(reader, workloads),
    }),
  ]);
  return { options, settings, server: reader.server, ...parts, kubeletCalls: calls, pendingRequests };
}

type Parts = Omit<Evidence, 'options' | 'settings' | 'server' | 'kubeletCalls' | 'pendingRequests'>;
type Pending<T> = { [Key in keyof T]: T[Key] extends Gathered<infer Value> ? Promise<Value> : never };

async function settleAll(pending: Pending<Parts>): Promise<Parts> {
  const entries = Object.entries(pending).map(async ([key, promise]) => [
    key,
    await settle(withDeadline<unknown>(EVIDENCE_DEADLINE_MS, undefined, () => promise)),
  ]);
  return Object.fromEntries(await Promise.all(entries)) as Parts;
}

async function settle<T>(promise: Promise<T>): Promise<Gathered<T>> {
  try {
    const value = await promise;
    return () => value;
  } catch (error) {
    if (!(error instanceof KubeError || error instanceof DeadlineError)) throw error;
    return () => {
      throw new UnavailableError(`Not checked: ${briefly(error)}.`);
    };
  }
}
