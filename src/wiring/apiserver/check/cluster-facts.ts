// What the cluster tells of the wiring: where our DNS is, whose the pod's own nameservers are, and the nodes' names.
import { existsSync } from 'node:fs';
import type { V1Node, V1ObjectMeta, V1Pod, V1Service } from '@kubernetes/client-node';
import { KUBEADM_KUBECONFIG, nameserversOf } from '../../../inspect/apiserver/apiserver.ts';
import { HOST_RESOLVER_SELECTOR, hostResolverAddress } from '../../../inspect/host-resolver.ts';
import { isReady } from '../../../inspect/pods/workloads.ts';
import { NoClusterError } from '../../../kube/auth/kubeconfig.ts';
import { connect } from '../../../kube/client.ts';
import { hasStatus, KubeError } from '../../../kube/errors.ts';
import { type KubeObject, NODES, SERVICES, WORKLOADS } from '../../../kube/resources.ts';
import { validAddresses } from '../../../lib/addresses.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { EDGE_LABEL, hostnameOf, isControlPlane, serviceFacts } from '../../../plan/snapshot.ts';
import { type Note, Refusal } from '../causes.ts';
import { besideManifests } from '../host/files.ts';
import type { ChangeRequest } from './request.ts';

/** With --nameserver the command must also work while kube-apiserver is down. An exec plugin has its own limit. */
const OPTIONAL_READ_TIMEOUT_MS = 10_000;
const ON_KUBEADM = `On a kubeadm host, give --kubeconfig ${KUBEADM_KUBECONFIG}: sudo does not pass on your own. Or`;
const WITHOUT_CLUSTER = 'give --nameserver the IP of our DNS, which needs no cluster.';

export interface NodeNames {
  readonly name: string;
  /** What kube-apiserver looks up. Empty for a node that has none, and is called at an IP address. */
  readonly hostname: string;
  readonly addresses: readonly string[];
  readonly ready: boolean;
  readonly edgeWorker: boolean;
  readonly controlPlane: boolean;
}

export type ServiceIps = Pick<V1ObjectMeta, 'name' | 'labels'> & { readonly addresses: readonly string[] };

/** What was not read is undefined. */
export interface ClusterFacts {
  /** Those of our namespace. */
  readonly services: readonly ServiceIps[];
  readonly allServices?: readonly ServiceIps[];
  /** The addresses of our DaemonSets. */
  readonly hostResolvers?: readonly string[];
  readonly nodes?: readonly NodeNames[];
}

/** `pod` is the manifest without our changes. What cannot be read but is not needed goes to `note`. */
export async function readClusterFacts(request: ChangeRequest, pod: V1Pod, note: Note): Promise<ClusterFacts> {
  const { namespace, agentClient } = request;
  const required = request.nameserver === undefined;
  // $KUBECONFIG may be another cluster's, but kubeadm's file beside the manifests is this host's own.
  const own = required ? undefined : besideManifests(request.manifest, 'admin.conf');
  const kubeconfig = request.kubeconfig ?? (own && existsSync(own) ? own : undefined);
  if (!required && kubeconfig === undefined && !agentClient) return { services: [] };
  // The right to list the namespace's Services is enough to go on.
  const ifAllowed = async <T>(list: Promise<{ items: T[] }>): Promise<T[] | undefined> => {
    try {
      return (await list).items;
    } catch (error) {
      if (agentClient || !hasStatus(error, 403)) throw error;
      note(`warning: going on without a list: ${error.message}.`);
      return undefined;
    }
  };
  try {
    const client = agentClient ?? connect({ ...request, kubeconfig });
    const call = { deadlineMs: required ? undefined : OPTIONAL_READ_TIMEOUT_MS };
    const { items: services } = await client.list(SERVICES, { namespace }, serviceIps, call);
    const ours = { namespace, labelSelector: HOST_RESOLVER_SELECTOR };
    const resolvers = required ? await ifAllowed(client.list(WORKLOADS.daemonset, ours, resolverAddress)) : undefined;
    return {
      services,
      hostResolvers: resolvers?.flat(),
      allServices: nameserversOf(pod).length > 0 ? await ifAllowed(client.list(SERVICES, {}, serviceIps)) : undefined,
      nodes: await ifAllowed(client.list(NODES, {}, nodeNames)),
    };
  } catch (error) {
    if (!(error instanceof UserError || error instanceof KubeError)) throw error;
    if (agentClient) throw new Refusal('cluster_unreadable', `${messageOf(error)}.`);
    const fix = `${error instanceof NoClusterError ? ON_KUBEADM : 'You can also'} ${WITHOUT_CLUSTER}`;
    if (required) throw new Refusal('cluster_unreadable', `${messageOf(error)}\n${fix}`);
    note(`warning: going on without the cluster: ${messageOf(error)}`);
    return { services: [] };
  }
}

function resolverAddress({ metadata }: KubeObject): string[] {
  return metadata?.deletionTimestamp ? [] : validAddresses([hostResolverAddress(metadata)]);
}

function nodeNames(node: V1Node): NodeNames {
  return {
    name: node.metadata?.name ?? '',
    hostname: hostnameOf(node) ?? '',
    addresses: validAddresses(node.status?.addresses?.map(({ address }) => address) ?? []),
    ready: isReady(node.status),
    edgeWorker: node.metadata?.labels?.[EDGE_LABEL] === 'true',
    controlPlane: isControlPlane(node),
  };
}

function serviceIps(service: V1Service): ServiceIps {
  const { name, labels } = service.metadata ?? {};
  return { name, labels, addresses: serviceFacts(service).clusterAddresses };
}
