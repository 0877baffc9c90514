// Cuts each API object down to the facts that the plan uses. Caches hold only these, and a change to anything
// else, such as a heartbeat or an unrelated label, causes no reconcile.
import type { V1ConfigMap, V1Node, V1Service, V1ServicePort } from '@kubernetes/client-node';
import { firstOfEachFamily, validAddresses } from '../lib/addresses.ts';
import { isObjectName, MAX_NAME_LENGTH, normalizeName } from '../lib/names.ts';
import { matchesSelector } from '../lib/selector.ts';
import { truncate } from '../lib/text.ts';
import type { Records } from './records/hosts.ts';
import type { PlanSettings } from './settings.ts';

const CONTROL_PLANE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];

export interface NodeFacts {
  readonly name: string;
  /** False only for Nodes read from a file: the API server admits no bad name. */
  readonly nameIsValid: boolean;
  readonly edge: boolean;
  readonly controlPlane: boolean;
  /** What the node resolves to when it is not tunnelled. */
  readonly addresses: readonly string[];
  /** The first Hostname address, normalized but not checked, where it differs from the name. */
  readonly hostname: string | undefined;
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
}

export interface OutputFacts {
  /** Undefined where the ConfigMap lacks our key. */
  readonly text: string | undefined;
  /** What the other keys take of the size limit. */
  readonly otherBytes: number;
  /** Whether someone has moved our key to `binaryData`. */
  readonly binary: boolean;
  readonly immutable: boolean;
}

/** Host names and nothing more: a pod's spec can hold secrets. */
export interface ApiServerFacts {
  readonly name: string;
  readonly nodeName: string;
  readonly hosts: readonly string[];
  readonly searchDomains: readonly string[];
  readonly prefersHostname: boolean;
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
  /** What tunnelled nodes keep while there is no tunnel address. The output's records, unless given. */
  readonly kept?: Records;
}

export function nodeFacts(node: V1Node, settings: PlanSettings): NodeFacts {
  const name = node.metadata?.name ?? '';
  const reported = (type: string): string[] =>
    (node.status?.addresses ?? []).filter((entry) => entry.type === type).map((entry) => entry.address ?? '');
  const candidates = settings.nodeAddressTypes.map((type) => validAddresses(reported(type)));
  const [rawHostname] = reported('Hostname');
  const hostname = rawHostname === undefined ? name : normalizeName(truncate(rawHostname, MAX_NAME_LENGTH + 1));
  return {
    name,
    nameIsValid: isObjectName(name),
    edge: matchesSelector(settings.edgeSelector, node.metadata?.labels ?? {}),
    controlPlane: isControlPlane(node),
    addresses: firstOfEachFamily(candidates.find((addresses) => addresses.length > 0) ?? []),
    hostname: hostname === name ? undefined : hostname,
  };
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
  return {
    httpProxyPorts: data?.['http-proxy-ports'] ?? '',
    httpsProxyPorts: data?.['https-proxy-ports'] ?? '',
    dnatPortsPair: data?.['dnat-ports-pair'] ?? '',
    l7Proxy: data?.['enable-l7-proxy']?.trim().toLowerCase() === 'true',
  };
}

export function outputFacts({ data, binaryData, immutable }: V1ConfigMap, settings: PlanSettings): OutputFacts {
  const bytesOfOthers = (values: Record<string, string> | undefined, encoding: BufferEncoding): number =>
    Object.entries(values ?? {})
      .filter(([key]) => key !== settings.recordsKey)
      .reduce((total, [, value]) => total + Buffer.byteLength(value, encoding), 0);
  return {
    text: data && Object.hasOwn(data, settings.recordsKey) ? data[settings.recordsKey] : undefined,
    otherBytes: bytesOfOthers(data, 'utf8') + bytesOfOthers(binaryData, 'base64'),
    binary: Object.hasOwn(binaryData ?? {}, settings.recordsKey),
    immutable: immutable === true,
  };
}
