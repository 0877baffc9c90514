// What the cluster tells of the wiring: where our DNS is, whose the pod's own nameservers are, and the nodes' names.
import { existsSync } from 'node:fs';
import type { V1Node, V1ObjectMeta, V1Pod, V1Service } from '@kubernetes/client-node';
import { KUBEADM_KUBECONFIG } from '../../../inspect/apiserver/apiserver.ts';
import { proxiedCalls } from '../../../inspect/apiserver/apiserver-proxy.ts';
import { HOST_RESOLVER_SELECTOR } from '../../../inspect/host-resolver.ts';
import { EDGE_LABEL } from '../../../inspect/openyurt/openyurt.ts';
import { type KubeconfigChoice, NoClusterError } from '../../../kube/auth/kubeconfig.ts';
import { connect, type KubeClient } from '../../../kube/client.ts';
import { hasStatus, KubeError } from '../../../kube/errors.ts';
import { type KubeObject, NODES, type Resource, type Scope, SERVICES, WORKLOADS } from '../../../kube/resources.ts';
import { validAddresses } from '../../../lib/addresses.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { normalizeName } from '../../../lib/names.ts';
import { DeadlineError, withDeadline } from '../../../lib/time.ts';
import { isControlPlane } from '../../../plan/snapshot.ts';
import { type Note, Refusal } from '../causes.ts';
import { besideManifests } from '../host/files.ts';
import { containerOf, nameserversOf } from '../manifest/wiring.ts';
import { type ClusterFacts, type DialledNode, NO_CLUSTER } from './nameservers.ts';

/** With --nameserver the command must also work while kube-apiserver is down. */
const OPTIONAL_READ_TIMEOUT_MS = 10_000;

export interface ClusterChoice extends KubeconfigChoice {
  readonly manifest: string;
  readonly namespace: string;
  readonly nameserver?: string;
  /** A caller's own client, which takes the place of the kubeconfig. */
  readonly client?: KubeClient;
  /** Nobody reads the warnings, so what cannot be checked is refused. */
  readonly unattended?: boolean;
  /** Ends the reads. */
  readonly signal?: AbortSignal;
}

/** `pod` is the manifest without our changes. What cannot be read but is not needed goes to `note`. */
export async function readClusterFacts(
  choice: ClusterChoice,
  pod: V1Pod,
  withNodes: boolean,
  note: Note,
): Promise<ClusterFacts> {
  const required = choice.nameserver === undefined;
  // $KUBECONFIG may be another cluster's, but kubeadm's file beside the manifests is this host's own.
  const own = required ? undefined : besideManifests(choice.manifest, 'admin.conf');
  const kubeconfig = choice.kubeconfig ?? (own && existsSync(own) ? own : undefined);
  if (!required && kubeconfig === undefined && !choice.client) return NO_CLUSTER;
  try {
    return await readFacts(choice.client ?? connect({ ...choice, kubeconfig }), choice, pod, withNodes, note);
  } catch (error) {
    if (!(error instanceof UserError || error instanceof KubeError || error instanceof DeadlineError)) throw error;
    if (choice.unattended) throw new Refusal('cluster_unreadable', `${messageOf(error)}.`);
    if (required) throw new Refusal('cluster_unreadable', `${messageOf(error)}\n${waysToGoOn(error)}`);
    note(`warning: going on without the cluster: ${messageOf(error)}`);
    return NO_CLUSTER;
  }
}

function waysToGoOn(error: Error): string {
  const withoutCluster = 'give --nameserver the IP of our DNS, which needs no cluster.';
  return error instanceof NoClusterError
    ? `On a kubeadm host, give --kubeconfig ${KUBEADM_KUBECONFIG}: sudo does not pass on your own. Or ${withoutCluster}`
    : `You can also ${withoutCluster}`;
}

async function readFacts(
  client: KubeClient,
  { namespace, nameserver, unattended, signal: stop }: ClusterChoice,
  pod: V1Pod,
  withNodes: boolean,
  note: Note,
): Promise<ClusterFacts> {
  const list = async <T extends KubeObject, U>(
    resource: Resource<T>,
    scope: Scope,
    keep: (object: T) => U,
    signal = stop,
  ): Promise<U[]> => (await client.list(resource, scope, keep, { signal })).items;
  // The right to list the namespace's Services is enough to go on.
  const optional = <T>(what: string, listing: Promise<T>): Promise<T | undefined> =>
    listing.catch((error: unknown) => {
      if (unattended || !hasStatus(error, 403)) throw error;
      note(`warning: going on without knowing ${what}: ${error.message}.`);
      return undefined;
    });

  const listServices = (signal?: AbortSignal): Promise<V1Service[]> =>
    list(SERVICES, { namespace }, withoutDetails, signal);
  const services = await (nameserver === undefined
    ? listServices()
    : withDeadline(OPTIONAL_READ_TIMEOUT_MS, stop, listServices));
  const ours = { namespace, labelSelector: HOST_RESOLVER_SELECTOR };
  const hostResolvers =
    nameserver === undefined
      ? await optional('if the host resolver is installed', list(WORKLOADS.daemonset, ours, metadataOf))
      : undefined;
  const allServices =
    nameserversOf(pod).length > 0
      ? await optional("whose the pod's nameservers are", list(SERVICES, {}, withoutDetails))
      : undefined;
  const nodes =
    withNodes || proxiedCalls(containerOf(pod))
      ? await optional("the nodes' names", list(NODES, {}, dialledNode))
      : undefined;
  return { services, hostResolvers: hostResolvers ?? [], allServices, nodes };
}

function metadataOf({ metadata }: KubeObject): V1ObjectMeta {
  return metadata ?? {};
}

function dialledNode(node: V1Node): DialledNode {
  const { addresses = [], conditions = [] } = node.status ?? {};
  return {
    name: node.metadata?.name ?? '',
    hostname: normalizeName(addresses.find(({ type }) => type === 'Hostname')?.address ?? ''),
    addresses: validAddresses(addresses.map(({ address }) => address)),
    ready: conditions.some(({ type, status }) => type === 'Ready' && status === 'True'),
    labelledEdge: node.metadata?.labels?.[EDGE_LABEL] === 'true',
    controlPlane: isControlPlane(node),
  };
}

function withoutDetails({ metadata, spec }: V1Service): V1Service {
  return {
    metadata: { name: metadata?.name, labels: metadata?.labels },
    spec: { clusterIP: spec?.clusterIP, clusterIPs: spec?.clusterIPs },
  };
}
