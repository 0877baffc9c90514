import type { Given } from '../../../config/flags.ts';
import { KubeError } from '../../../kube/errors.ts';
import { PODS, SERVICES, WORKLOADS } from '../../../kube/resources.ts';
import { DeadlineError, withDeadline } from '../../../lib/time.ts';
import { type Installation, layeredSettings, withoutOtherInstalls } from '../../../topology/installation.ts';
import { toWorkload } from '../../../topology/programs.ts';
import { type DoctorOptions, type Evidence, type Gathered, UnavailableError } from '../evidence/evidence.ts';
import { askDnsServers } from './dns-replies.ts';
import { readDnsServers } from './dns-servers.ts';
import { readTunnelEndpoints } from './endpoints.ts';
import { reviewRights } from './installation.ts';
import { callKubelets } from './kubelet-calls.ts';
import { awaitRenewal } from './lease.ts';
import { watchOutput } from './output-writers.ts';
import { readPlanState } from './plan-state.ts';
import { briefly, Reader } from './reader.ts';

/** For a whole piece of evidence, which may take hundreds of pages. Each request has a far shorter one. */
const EVIDENCE_DEADLINE_MS = 60_000;

/** Everything starts at once, and waits only for what it is made from. */
export async function gather(
  reader: Reader,
  options: DoctorOptions,
  given: Given,
  installation: Promise<Installation | undefined>,
): Promise<Evidence> {
  const installed = await installation.catch(() => undefined);
  const settings = layeredSettings(given, installed);
  const { namespace } = settings;

  const workloads = Promise.all([
    reader.map(WORKLOADS.deployment, { namespace }, (object) => toWorkload('Deployment', object)),
    reader.map(WORKLOADS.daemonset, { namespace }, (object) => toWorkload('DaemonSet', object)),
  ]).then((lists) => lists.flat());
  const services = reader.list(SERVICES, { namespace });
  const state = readPlanState(reader, settings, options.node);
  const dnsServers = workloads.then((found) =>
    readDnsServers(reader, withoutOtherInstalls(found, installed), settings),
  );

  const parts = await settleAll({
    installation,
    workloads,
    services,
    state,
    dnsServers,
    deniedRights: installation.then((found) => reviewRights(reader, found)),
    serviceNames: reader
      .map(SERVICES, {}, ({ metadata }) => [`${metadata?.name}.${metadata?.namespace}`, metadata] as const)
      .then((names) => new Map(names)),
    tunnelService: reader.get(SERVICES, { namespace, name: settings.tunnelService }),
    tunnelEndpoints: readTunnelEndpoints(reader, settings),
    lease: awaitRenewal(reader, settings),
    outputWriters: watchOutput(reader, settings),
    dnsReplies: askDnsServers(reader, options.dnsServer, { state, dnsServers, services }),
    apiServers: reader.list(PODS, { namespace: 'kube-system', labelSelector: 'component=kube-apiserver' }),
    kubeletCalls: state.then((found) => callKubelets(reader, found)),
  });
  return { options, settings, server: reader.server, ...parts };
}

type Parts = Omit<Evidence, 'options' | 'settings' | 'server'>;
type Pending<T> = { [Key in keyof T]: T[Key] extends Gathered<infer Value> ? Promise<Value> : never };

async function settleAll(pending: Pending<Parts>): Promise<Parts> {
  const entries = Object.entries(pending).map(async ([key, promise]) => [key, await settle<unknown>(promise)]);
  return Object.fromEntries(await Promise.all(entries)) as Parts;
}

async function settle<T>(promise: Promise<T>): Promise<Gathered<T>> {
  try {
    const value = await withDeadline(EVIDENCE_DEADLINE_MS, undefined, () => promise);
    return () => value;
  } catch (error) {
    if (!(error instanceof KubeError || error instanceof DeadlineError)) throw error;
    return () => {
      throw new UnavailableError(`Not checked: ${briefly(error)}.`);
    };
  }
}
