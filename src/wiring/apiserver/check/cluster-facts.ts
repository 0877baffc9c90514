// What the cluster tells of the wiring: where our DNS is, whose the pod's own nameservers are, and the nodes' names.
import { existsSync } from 'node:fs';
import type { V1Node, V1ObjectMeta, V1Pod, V1Service } from '@kubernetes/client-node';
import { KUBEADM_KUBECONFIG, nameserversOf } from '../../../inspect/apiserver/apiserver.ts';
import { HOST_RESOLVER_SELECTOR, hostResolverAddress } from '../../../inspect/host-resolver.ts';
import { isReady } from '../../../inspect/pods/workloads.ts';
import { type KubeconfigChoice, NoClusterError } from '../../../kube/auth/kubeconfig.ts';
import { connect, type KubeClient } from '../../../kube/client.ts';
import { hasStatus, KubeError } from '../../../kube/errors.ts';
import { type KubeObject, NODES, type Resource, type Scope, SERVICES, WORKLOADS } from '../../../kube/resources.ts';
import { validAddresses } from '../../../lib/addresses.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { EDGE_LABEL, hostnameOf, isControlPlane, serviceFacts } from '../../../plan/snapshot.ts';
import { type Note, Refusal } from '../causes.ts';
import { besideManifests } from '../host/files.ts';

/** With --nameserver the command must also work while kube-apiserver is down. An exec plugin has its own limit. */
const OPTIONAL_READ_TIMEOUT_MS = 10_000;
const ON_KUBEADM = `On a kubeadm host, give --kubeconfig ${KUBEADM_KUBECONFIG}: sudo does not pass on your own. Or`;
const WITHOUT_CLUSTER = 'give --nameserver the IP of our DNS, which needs no cluster.';

export interface ClusterChoice extends KubeconfigChoice {
  readonly manifest: string;
  readonly namespace: string;
  readonly nameserver?: string;
  /** A caller's own client, which takes the place of the kubeconfig. */
  readonly client?: KubeClient;
  /** The agent: `nameserver` is the chart's, and nobody reads the warnings, so what cannot be checked is refused. */
  readonly unattended?: boolean;
}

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
export async function readClusterFacts(choice: ClusterChoice, pod: V1Pod, note: Note): Promise<ClusterFacts> {
  const required = choice.nameserver === undefined;
  // $KUBECONFIG may be another cluster's, but kubeadm's file beside the manifests is this host's own.
  const own = required ? undefined : besideManifests(choice.manifest, 'admin.conf');
  const kubeconfig = choice.kubeconfig ?? (own && existsSync(own) ? own : undefined);
  if (!required && kubeconfig === undefined && !choice.client) return { services: [] };
  try {
    const client = choice.client ?? connect({ ...choice, kubeconfig });
    const call = { deadlineMs: required ? undefined : OPTIONAL_READ_TIMEOUT_MS };
    const { items: services } = await client.list(SERVICES, { namespace: choice.namespace }, serviceIps, call);
    // The right to list the namespace's Services is enough to go on.
    const listIfAllowed = async <T extends KubeObject, U>(
      resource: Resource<T>,
      scope: Scope,
      keep: (object: T) => U,
    ): Promise<U[] | undefined> => {
      try {
        return (await client.list(resource, scope, keep)).items;
      } catch (error) {
        if (choice.unattended || !hasStatus(error, 403)) throw error;
        note(`warning: going on without a list: ${error.message}.`);
        return undefined;
      }
    };
    const ours = { namespace: choice.namespace, labelSelector: HOST_RESOLVER_SELECTOR };
    return {
      services,
      hostResolvers: required ? (await listIfAllowed(WORKLOADS.daemonset, ours, resolverAddress))?.flat() : undefined,
      allServices: nameserversOf(pod).length > 0 ? await listIfAllowed(SERVICES, {}, serviceIps) : undefined,
      nodes: await listIfAllowed(NODES, {}, nodeNames),
    };
  } catch (error) {
    if (!(error instanceof UserError || error instanceof KubeError)) throw error;
    if (choice.unattended) throw new Refusal('cluster_unreadable', `${messageOf(error)}.`);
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
