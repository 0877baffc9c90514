// What the cluster tells `setup apiserver`: where our DNS is, what the pod's own nameservers are, and the nodes' names.
import type { V1Node, V1ObjectMeta, V1Pod, V1Service } from '@kubernetes/client-node';
import { KUBEADM_KUBECONFIG } from '../../../inspect/apiserver/apiserver.ts';
import { proxiedCalls } from '../../../inspect/apiserver/apiserver-proxy.ts';
import { HOST_RESOLVER_SELECTOR } from '../../../inspect/host-resolver.ts';
import { type KubeconfigChoice, NoClusterError } from '../../../kube/auth/kubeconfig.ts';
import { connect, type KubeClient } from '../../../kube/client.ts';
import { hasStatus, KubeError } from '../../../kube/errors.ts';
import { type KubeObject, NODES, type Resource, type Scope, SERVICES, WORKLOADS } from '../../../kube/resources.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { containerOf, nameserversOf } from '../manifest/wiring.ts';
import { type ClusterFacts, NO_CLUSTER } from './nameservers.ts';

/** With --nameserver the command must also work while kube-apiserver is down. */
const OPTIONAL_READ_TIMEOUT_MS = 10_000;

export interface ClusterChoice extends KubeconfigChoice {
  readonly namespace: string;
  readonly nameserver: string | undefined;
}

/** `pod` is the manifest without our changes. What cannot be read but is not needed goes to `report`. */
export async function readCluster(
  choice: ClusterChoice,
  pod: V1Pod,
  report: (line: string) => void,
): Promise<ClusterFacts> {
  const required = choice.nameserver === undefined;
  if (!required && choice.kubeconfig === undefined) return NO_CLUSTER;
  try {
    return await readFacts(connect(choice), choice, pod, report);
  } catch (error) {
    if (!(error instanceof UserError || error instanceof KubeError)) throw error;
    if (required) throw new UserError(`${messageOf(error)}\n${waysToGoOn(error)}`);
    report(`warning: going on without the cluster: ${messageOf(error)}`);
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
  { namespace, nameserver }: ClusterChoice,
  pod: V1Pod,
  report: (line: string) => void,
): Promise<ClusterFacts> {
  const signal = nameserver === undefined ? undefined : AbortSignal.timeout(OPTIONAL_READ_TIMEOUT_MS);
  const list = async <T extends KubeObject, U>(
    resource: Resource<T>,
    scope: Scope,
    keep: (object: T) => U,
  ): Promise<U[]> => (await client.list(resource, scope, keep, { signal })).items;
  // The right to list the namespace's Services is enough to go on.
  const optional = <T>(what: string, listing: Promise<T>): Promise<T | undefined> =>
    listing.catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      report(`warning: going on without knowing ${what}: ${error.message}.`);
      return undefined;
    });

  const services = await list(SERVICES, { namespace }, withoutDetails);
  const ours = { namespace, labelSelector: HOST_RESOLVER_SELECTOR };
  const hostResolvers =
    nameserver === undefined
      ? await optional('if the host resolver is installed', list(WORKLOADS.daemonset, ours, metadataOf))
      : undefined;
  const allServices =
    nameserversOf(pod).length > 0
      ? await optional("whose the pod's nameservers are", list(SERVICES, {}, withoutDetails))
      : undefined;
  const nodeNames = proxiedCalls(containerOf(pod))
    ? await optional("the nodes' names", list(NODES, {}, dialledName))
    : undefined;
  return { services, hostResolvers: hostResolvers ?? [], allServices, nodeNames };
}

function metadataOf({ metadata }: KubeObject): V1ObjectMeta {
  return metadata ?? {};
}

/** A node with no Hostname is called at an IP address. */
function dialledName({ status }: V1Node): string {
  return status?.addresses?.find(({ type }) => type === 'Hostname')?.address ?? '';
}

function withoutDetails({ metadata, spec }: V1Service): V1Service {
  return {
    metadata: { name: metadata?.name, labels: metadata?.labels },
    spec: { clusterIP: spec?.clusterIP, clusterIPs: spec?.clusterIPs },
  };
}
