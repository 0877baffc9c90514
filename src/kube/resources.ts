import type {
  CoreV1Event,
  V1CertificateSigningRequest,
  V1ConfigMap,
  V1DaemonSet,
  V1Deployment,
  V1EndpointSlice,
  V1Endpoints,
  V1MutatingWebhookConfiguration,
  V1Node,
  V1ObjectMeta,
  V1Pod,
  V1Service,
  V1SubjectAccessReview,
  V1ValidatingWebhookConfiguration,
} from '@kubernetes/client-node';

/** Objects stay the JSON that the server sent, so no field is lost. Times in them are strings, despite the types. */
export interface KubeObject {
  metadata?: V1ObjectMeta;
}

export interface Resource<T extends KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  /**
   * Where a kind has no lists of its own, a strategic merge patch means the same as a plain one, and the API server
   * applies it to a large object in a third of the time.
   */
  readonly hasNoLists?: true;
  /** Never set: it only carries the type of the objects. */
  readonly type?: T;
}

/** A set of objects: all of a kind, or those in a namespace, with a name, or with certain labels. */
export interface Scope {
  readonly namespace?: string;
  readonly name?: string;
  readonly labelSelector?: string;
  /** For pods: those on this node. */
  readonly nodeName?: string;
}

export interface ObjectRef {
  readonly namespace?: string;
  readonly name: string;
}

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

type GatewayEndpoints = { nodeName?: string; type?: string }[] | null;

/** Raven's. */
export interface Gateway extends KubeObject {
  spec?: { exposeType?: string; proxyConfig?: { proxyHTTPSPort?: string }; endpoints?: GatewayEndpoints };
  status?: { activeEndpoints?: GatewayEndpoints };
}

/** The fields of both a Deployment and a DaemonSet. */
export interface WorkloadObject extends Pick<V1Deployment, 'metadata'> {
  readonly spec?: V1Deployment['spec'] & V1DaemonSet['spec'];
  readonly status?: Partial<V1Deployment['status'] & Omit<NonNullable<V1DaemonSet['status']>, 'conditions'>>;
}

export const NODES: Resource<V1Node> = { apiVersion: 'v1', kind: 'Node', plural: 'nodes' };
export const PODS: Resource<V1Pod> = { apiVersion: 'v1', kind: 'Pod', plural: 'pods' };
export const SERVICES: Resource<V1Service> = { apiVersion: 'v1', kind: 'Service', plural: 'services' };
export const CONFIG_MAPS: Resource<V1ConfigMap> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  hasNoLists: true,
};
export const EVENTS: Resource<CoreV1Event> = { apiVersion: 'v1', kind: 'Event', plural: 'events' };
export const LEASES: Resource<Lease> = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' };
export const ENDPOINTS: Resource<V1Endpoints> = { apiVersion: 'v1', kind: 'Endpoints', plural: 'endpoints' };
export const ENDPOINT_SLICES: Resource<V1EndpointSlice> = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
};
export const ACCESS_REVIEWS: Resource<V1SubjectAccessReview> = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SubjectAccessReview',
  plural: 'subjectaccessreviews',
};
export const VALIDATING_WEBHOOKS: Resource<V1ValidatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
};
export const MUTATING_WEBHOOKS: Resource<V1MutatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  plural: 'mutatingwebhookconfigurations',
};
export const CERTIFICATE_REQUESTS: Resource<V1CertificateSigningRequest> = {
  apiVersion: 'certificates.k8s.io/v1',
  kind: 'CertificateSigningRequest',
  plural: 'certificatesigningrequests',
};
export const GATEWAYS: Resource<Gateway> = {
  apiVersion: 'raven.openyurt.io/v1beta1',
  kind: 'Gateway',
  plural: 'gateways',
};
export const WORKLOADS = {
  deployment: { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments' },
  daemonset: { apiVersion: 'apps/v1', kind: 'DaemonSet', plural: 'daemonsets' },
} as Readonly<Record<'deployment' | 'daemonset', Resource<WorkloadObject>>>;

export function apiGroup({ apiVersion }: Resource<KubeObject>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function pathOf(resource: Resource<KubeObject>, namespace?: string, name?: string): string {
  return [
    `/${apiGroup(resource) === '' ? 'api' : 'apis'}/${resource.apiVersion}`,
    ...(namespace === undefined ? [] : ['namespaces', encodeURIComponent(namespace)]),
    resource.plural,
    ...(name === undefined ? [] : [encodeURIComponent(name)]),
  ].join('/');
}
