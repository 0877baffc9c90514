// What tests do to a cluster and ask of it, in the product's own terms.
import type { Api } from './servers/api.ts';

const CORE = '/api/v1/namespaces/kube-system';

export const NODES = '/api/v1/nodes';
export const CONFIG_MAPS = `${CORE}/configmaps`;
export const SERVICES = `${CORE}/services`;
export const PODS = `${CORE}/pods`;
export const EVENTS = `${CORE}/events`;
export const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
export const MUTATING_WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
export const VALIDATING_WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';

export const OUTPUT = `${CONFIG_MAPS}/yurt-tunnel-nodes`;
export const CONFIG = `${CONFIG_MAPS}/yurt-tunnel-server-cfg`;
export const SERVICE = `${SERVICES}/x-tunnel-server-internal-svc`;
export const LEASE = `${LEASES}/tunnel-dns-controller`;

export type Cluster = ReturnType<typeof clusterOf>;

export function collectionOf({ apiVersion, kind, metadata }) {
  const namespace = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  const plural = kind.toLowerCase().replace(/s?$/, 's');
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespace}/${plural}`;
}

export function clusterOf(api: Api) {
  return {
    ...api,
    /** Creates the objects in order. */
    async create(...objects) {
      for (const object of objects) await api.post(collectionOf(object), object);
    },
    deleteNode: (name: string) => api.delete(`${NODES}/${name}`),
    label: (name: string, labels: object) => api.patch(`${NODES}/${name}`, { metadata: { labels } }),
    setStatus: (name: string, status: object) => api.patch(`${NODES}/${name}/status`, { status }),
    /** The published hosts text, or undefined. */
    records: async (path = OUTPUT) => (await api.get(path))?.data?.['tunnel-nodes'],
    ports: async () => (await api.get(SERVICE)).spec.ports,
    leaseHolder: async () => (await api.get(LEASE))?.spec.holderIdentity,
    events: async (reason: string) => (await api.get(EVENTS)).items.filter((event) => event.reason === reason),
    /** Collects every text that the output takes from now on; undefined stands for a deletion. */
    async recordHistory() {
      const texts: (string | undefined)[] = [];
      const stop = await api.watch(`${CONFIG_MAPS}?fieldSelector=metadata.name=yurt-tunnel-nodes`, ({ type, object }) =>
        texts.push(type === 'DELETED' ? undefined : object.data?.['tunnel-nodes']),
      );
      return { texts, stop };
    },
    /** A token for a ServiceAccount that exists. */
    async tokenOf(name: string, namespace = 'kube-system'): Promise<string> {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      return (await api.post(path, { spec: {} })).status.token;
    },
    async reset() {
      // Before 1.23, Services can only be deleted one by one.
      const services = (await api.get(SERVICES)).items.map(({ metadata }) => `${SERVICES}/${metadata.name}`);
      const collections = [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS, NODES, CONFIG_MAPS, LEASES, EVENTS];
      await Promise.all([...collections, ...services].map((path) => api.delete(path)));
      await api.delete(`${PODS}?gracePeriodSeconds=0`);
    },
  };
}
