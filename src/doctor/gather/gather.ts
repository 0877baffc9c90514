import type { Given } from '../../config/flags.ts';
import type { Installation } from '../../inspect/installation.ts';
import { KubeError } from '../../kube/errors.ts';
import { DeadlineError, withDeadline } from '../../lib/time.ts';
import { type DoctorOptions, type Evidence, type Gathered, UnavailableError } from '../evidence/evidence.ts';
import { findSettings, type Pending, readCluster } from './cluster.ts';
import { askDnsServers } from './dns/replies.ts';
import { reviewRights } from './installation.ts';
import { callKubelets, type OnProgress } from './kubelet-calls.ts';
import { awaitRenewal } from './lease.ts';
import { findScrapers, readPendingRequests } from './objects.ts';
import { watchOutput } from './output-writers.ts';
import { type Reader, whyItFailed } from './reader.ts';

/** For a whole piece of evidence, which may take hundreds of pages. Each request has a far shorter one. */
const EVIDENCE_DEADLINE_MS = 90_000;

export async function gather(
  reader: Reader,
  options: DoctorOptions,
  given: Given,
  installation: Promise<Installation | undefined>,
  onProgress: OnProgress,
): Promise<Evidence> {
  const installed = await installation.catch(() => undefined);
  const settings = await findSettings(reader, given, installed);
  const lease = awaitRenewal(reader, settings, settings.leaderElect && Boolean(installed?.workload.readyReplicas));
  const cluster = readCluster(reader, settings, installed, options, lease);
  // The calls have no common deadline: with --all they take as long as the cluster is large.
  const calls = inTime(cluster.state).then((state) => callKubelets(reader, state, options.all, onProgress));
  const [kubeletCalls, pendingRequests, parts] = await Promise.all([
    settle(calls),
    settle(calls.then((found) => readPendingRequests(reader, found))),
    settleAll({
      ...cluster,
      installation,
      deniedRights: installation.then((found) => reviewRights(reader, found)),
      lease,
      scrapers: findScrapers(reader, cluster.workloads),
      outputWriters: watchOutput(reader, settings),
      dnsReplies: askDnsServers(reader, options.dnsServer, settings, cluster),
    }),
  ]);
  return { options, settings, server: reader.server, ...parts, kubeletCalls, pendingRequests };
}

/** A piece that cannot be read holds up no other. */
export async function settleAll<T>(pending: Pending<T>): Promise<Gathered<T>> {
  const entries = Object.entries<Promise<unknown>>(pending).map(async ([key, piece]) => [
    key,
    await settle(inTime(piece)),
  ]);
  return Object.fromEntries(await Promise.all(entries)) as Gathered<T>;
}

function inTime<T>(promise: Promise<T>): Promise<T> {
  return withDeadline(EVIDENCE_DEADLINE_MS, undefined, () => promise);
}

async function settle<T>(promise: Promise<T>): Promise<() => T> {
  try {
    const value = await promise;
    return () => value;
  } catch (error) {
    if (!(error instanceof KubeError || error instanceof DeadlineError)) throw error;
    return () => {
      throw new UnavailableError(`Not checked: ${whyItFailed(error)}.`);
    };
  }
}
