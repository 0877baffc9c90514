// Cuts each API object down to the facts that the plan uses. Caches hold only these, and a change to anything
// else, such as a heartbeat or an unrelated label, causes no reconcile.
import type { V1ConfigMap, V1Node, V1Service, V1ServicePort } from '@kubernetes/client-node';
import { canonicalAddress, firstOfEachFamily, isRoutable, validAddresses } from '../lib/addresses.ts';
import { isHostName, isObjectName, MAX_NAME_LENGTH, normalizeName } from '../lib/names.ts';
import { PRODUCT } from '../lib/product.ts';
import { matchesSelector } from '../lib/selector.ts';
import { truncate } from '../lib/text.ts';
import type { Records } from './records/hosts.ts';
import type { PlanSettings } from './settings.ts';

export const CONTROL_PLANE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];
export const EDGE_LABEL = 'openyurt.io/is-edge-worker';
/** The NodeRestriction admission plugin lets no kubelet set a label with this prefix. */
export const TRUST_LABEL = 'node-restriction.kubernetes.io/trust-hostname';
export const NEEDED_NAMES_ANNOTATION = `${PRODUCT}/needed-names`;
export const UNINITIALIZED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

export interface NodeFacts {
  readonly name: string;
  /** False only for Nodes read from a file: the API server admits no bad name. */
  readonly nameIsValid: boolean;
  /** In ISO format, which sorts by time. */
  readonly createdAt: string;
  /** Whether it matches --edge-selector. */
  readonly edge: boolean;
  /** Whether OpenYurt counts it as an edge node. Undefined where it does not, because its label has a bad value. */
  readonly edgeWorker: boolean | undefined;
  readonly controlPlane: boolean;
  /** Whether an administrator trusts its Hostname. */
  readonly trusted: boolean;
  /** What the node resolves to when it is not tunnelled. */
  readonly addresses: readonly string[];
  /** Whether it waits for its cloud provider to give it addresses. */
  readonly uninitialized: boolean;
  /** The first Hostname address, normalized but not checked, where it differs from the name. */
  readonly hostname: string | undefined;
  /** Why kube-apiserver asks no DNS for this node. Set only while it is Ready: a new node has no addresses yet. */
  readonly whyNoLookup: 'no Hostname' | 'IP as Hostname' | 'no host name' | undefined;
}

export interface ServiceFacts {
  readonly type: string;
  readonly clusterAddresses: readonly string[];
  readonly loadBalancerAddresses: readonly string[];
  /** Whole, with any fields unknown to us, since a patch replaces the list. */
  readonly ports: readonly V1ServicePort[];
}

export interface ConfigFacts {
  readonly httpProxyPorts: string;
  readonly httpsProxyPorts: string;
  readonly dnatPortsPair: string;
  readonly l7Proxy: boolean;
  /** The text of that switch, where it is neither true nor false. */
  readonly badL7Proxy: string | undefined;
}

export interface OutputFacts {
  /** Undefined where the ConfigMap lacks our key. */
  readonly text: string | undefined;
  /** What the other keys take of the size limit. */
  readonly otherBytes: number;
  /** Whether someone has moved our key to `binaryData`. */
  readonly binary: boolean;
  readonly immutable: boolean;
  /** The text of that annotation. */
  readonly neededNames: string;
}

/** Host names and nothing more: a pod's spec can hold secrets. */
export interface ApiServerFacts {
  readonly name: string;
  readonly nodeName: string;
  /** False where no container looks like kube-apiserver. */
  readonly recognized: boolean;
  readonly hosts: readonly string[];
  readonly searchDomains: readonly string[];
  readonly prefersHostname: boolean;
  /** Its first nameserver, if that is a ClusterIP or a host resolver's address. */
  readonly clusterNameserver: string | undefined;
}

/** A host that the kube-apiserver on `node` looks up, or a domain that it searches. */
export interface NeededName {
  readonly node: string;
  readonly kind: 'host' | 'search';
  readonly name: string;
}

export interface WebhookFacts {
  readonly hosts: readonly string[];
}

/** An object that does not exist is undefined, and so is a list that was not read. */
export interface Snapshot {
  readonly nodes: readonly NodeFacts[];
  readonly service: ServiceFacts | undefined;
  readonly config: ConfigFacts | undefined;
  readonly output: OutputFacts | undefined;
  /** kube-apiserver's pods, by each of the two labels that distributions give them. */
  readonly apiServersByComponent?: readonly ApiServerFacts[];
  readonly apiServersByApp?: readonly ApiServerFacts[];
  readonly validatingWebhooks?: readonly WebhookFacts[];
  readonly mutatingWebhooks?: readonly WebhookFacts[];
  /** What a controller remembers of kube-apiserver's pods, besides what the output has. */
  readonly neededBefore?: readonly NeededName[];
  /** The records until now, which tunnelled nodes keep while there is no tunnel address. The output's, unless given. */
  readonly kept?: Records;
}

export function nodeFacts(node: V1Node, settings: PlanSettings): NodeFacts {
  const name = node.metadata?.name ?? '';
  const reported = (type: string): string[] =>
    (node.status?.addresses ?? []).filter((entry) => entry.type === type).map((entry) => entry.address ?? '');
  const labels = node.metadata?.labels ?? {};
  const hasTaint = node.spec?.taints?.some(({ key }) => key === UNINITIALIZED_TAINT) === true;
  const controlPlane = isControlPlane(node);
  const hostname = hostnameOf(node);
  const edgeLabel = labels[EDGE_LABEL] ?? 'false';
  return {
    name,
    nameIsValid: isObjectName(name),
    createdAt: String(node.metadata?.creationTimestamp ?? ''),
    edge: matchesSelector(settings.edgeSelector, labels),
    edgeWorker: edgeLabel === 'true' || edgeLabel === 'false' ? edgeLabel === 'true' : undefined,
    controlPlane,
    trusted: controlPlane || labels[TRUST_LABEL]?.toLowerCase() === 'true',
    addresses: bestAddresses(settings.nodeAddressTypes.map((type) => validAddresses(reported(type)))),
    uninitialized: hasTaint && reported('InternalIP').length + reported('ExternalIP').length === 0,
    hostname: hostname === name ? undefined : hostname,
    whyNoLookup: findWhyNoLookup(node, hostname),
  };
}

/** The first Hostname address, normalized but not checked. */
export function hostnameOf({ status }: V1Node): string | undefined {
  const entry = status?.addresses?.find(({ type }) => type === 'Hostname');
  return entry && normalizeName(truncate(entry.address ?? '', MAX_NAME_LENGTH + 1));
}

/** Those of one type. An address that others can route to goes first, and localhost or a link-local one is the last resort. */
function bestAddresses(byType: readonly string[][]): string[] {
  const addresses =
    byType.find((some) => some.some(isUsableNodeAddress)) ?? byType.find((some) => some.length > 0) ?? [];
  const routable = addresses.filter(isRoutable);
  return firstOfEachFamily(routable.length > 0 ? [...routable, ...addresses.filter(isUsableNodeAddress)] : addresses);
}

/** A cluster on one machine gives each node a loopback address, but 127.0.x.x is localhost by another name. */
export function isUsableNodeAddress(address: string): boolean {
  return isRoutable(address) || /^127\.[1-9]/.test(address);
}

function findWhyNoLookup({ metadata, status }: V1Node, hostname: string | undefined): NodeFacts['whyNoLookup'] {
  if (!status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True'))
    return undefined;
  if (hostname === undefined) return 'no Hostname';
  if (canonicalAddress(hostname) !== undefined) return 'IP as Hostname';
  // Such as 1234. Any other Hostname that is not valid is refused.
  return hostname === metadata?.name && !isHostName(hostname) ? 'no host name' : undefined;
}

export function isControlPlane({ metadata }: V1Node): boolean {
  return CONTROL_PLANE_LABELS.some((label) => metadata?.labels?.[label] !== undefined);
}

export function serviceFacts({ spec, status }: V1Service): ServiceFacts {
  return {
    type: spec?.type ?? 'ClusterIP',
    clusterAddresses: validAddresses([spec?.clusterIP, ...(spec?.clusterIPs ?? [])]),
    loadBalancerAddresses: validAddresses((status?.loadBalancer?.ingress ?? []).map((ingress) => ingress.ip)),
    ports: spec?.ports ?? [],
  };
}

export function configFacts({ data }: V1ConfigMap): ConfigFacts {
  // As Raven reads it: in any letter case, but with no spaces around it.
  const l7Proxy = data?.['enable-l7-proxy'] ?? '';
  return {
    httpProxyPorts: data?.['http-proxy-ports'] ?? '',
    httpsProxyPorts: data?.['https-proxy-ports'] ?? '',
    dnatPortsPair: data?.['dnat-ports-pair'] ?? '',
    l7Proxy: l7Proxy.toLowerCase() === 'true',
    badL7Proxy: /^(true|false|)$/i.test(l7Proxy) ? undefined : l7Proxy,
  };
}

export function outputFacts(
  { metadata, data, binaryData, immutable }: V1ConfigMap,
  settings: PlanSettings,
): OutputFacts {
  const bytesOfOthers = (values: Record<string, string> | undefined, encoding: BufferEncoding): number =>
    Object.entries(values ?? {})
      .filter(([key]) => key !== settings.recordsKey)
      .reduce((total, [, value]) => total + Buffer.byteLength(value, encoding), 0);
  return {
    text: data && Object.hasOwn(data, settings.recordsKey) ? data[settings.recordsKey] : undefined,
    otherBytes: bytesOfOthers(data, 'utf8') + bytesOfOthers(binaryData, 'base64'),
    binary: Object.hasOwn(binaryData ?? {}, settings.recordsKey),
    immutable: immutable === true,
    neededNames: metadata?.annotations?.[NEEDED_NAMES_ANNOTATION] ?? '',
  };
}
