// The API objects of an OpenYurt cluster. Every address in them is on loopback, since kube-apiserver may dial it.
export const EDGE_LABEL = 'openyurt.io/is-edge-worker';
export const TUNNEL_IP = '127.96.0.10';

export const KUBELET_SERVICE_PORTS = [
  { name: 'https', protocol: 'TCP', port: 10250, targetPort: 10263 },
  { name: 'http', protocol: 'TCP', port: 10255, targetPort: 10264 },
];

/** `addresses` are InternalIPs, or `[type, address]` pairs. The Hostname is the name unless one is given. */
export function node(name: string, edge: boolean, addresses: (string | [string, string])[]) {
  const pairs = addresses.map((entry) => (typeof entry === 'string' ? ['InternalIP', entry] : entry));
  if (!pairs.some(([type]) => type === 'Hostname')) pairs.push(['Hostname', name]);
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [EDGE_LABEL]: String(edge) } },
    status: { addresses: pairs.map(([type, address]) => ({ type, address })) },
  };
}

export const cloudNode = (name: string, ...addresses: (string | [string, string])[]) => node(name, false, addresses);

/** Edge nodes share one address unless told otherwise, as they do behind NAT. */
export const edgeNode = (name: string, ...addresses: (string | [string, string])[]) =>
  node(name, true, addresses.length > 0 ? addresses : ['127.168.1.2']);

export function controlPlane(object, role = 'control-plane') {
  const labels = { ...object.metadata.labels, [`node-role.kubernetes.io/${role}`]: '' };
  return { ...object, metadata: { ...object.metadata, labels } };
}

export const TRUST_LABEL = 'node-restriction.kubernetes.io/trust-hostname';

/** An administrator vouches for its Hostname. */
export function trusted(object) {
  return { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, [TRUST_LABEL]: 'true' } } };
}

export function ready(object) {
  return { ...object, status: { ...object.status, conditions: [{ type: 'Ready', status: 'True' }] } };
}

/** A mirror pod, as the kubelet of `nodeName` would create it. */
export function apiServerMirror(nodeName: string, flags: string[], spec: object = {}, label = 'component') {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `kube-apiserver-${nodeName}`,
      namespace: 'kube-system',
      labels: { [label]: 'kube-apiserver' },
      annotations: { 'kubernetes.io/config.mirror': 'hash' },
    },
    spec: {
      nodeName,
      containers: [{ name: 'kube-apiserver', image: 'x', command: ['kube-apiserver', ...flags] }],
      ...spec,
    },
  };
}

/** It has no rules, so kube-apiserver never calls it. */
export function webhookConfiguration(url: string, kind = 'Validating') {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${kind}WebhookConfiguration`,
    metadata: { name: 'policy' },
    webhooks: [
      { name: 'policy.test.example', clientConfig: { url }, admissionReviewVersions: ['v1'], sideEffects: 'None' },
    ],
  };
}

export function tunnelService(spec: object = {}, name = 'x-tunnel-server-internal-svc') {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace: 'kube-system' },
    spec: { clusterIP: TUNNEL_IP, ports: KUBELET_SERVICE_PORTS, ...spec },
  };
}

export function configMap(name: string, data?: Record<string, string>, fields: object = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'kube-system' }, data, ...fields };
}

export const tunnelConfig = (data: Record<string, string>) => configMap('yurt-tunnel-server-cfg', data);

export const recordsConfigMap = (text: string, fields: object = {}) =>
  configMap('yurt-tunnel-nodes', { 'tunnel-nodes': text }, fields);

/** The expected hosts text, from `{ name: address or addresses }`. */
export function hosts(records: Record<string, string | string[]>) {
  return Object.entries(records)
    .flatMap(([name, addresses]) => [addresses].flat().map((address) => `${address}\t${name}`))
    .sort()
    .join('\n');
}

/** The expected hosts text for edge nodes alone. */
export const edgeHosts = (...names: string[]) => hosts(Object.fromEntries(names.map((name) => [name, TUNNEL_IP])));

/** What an agent writes under its Node's name in the wiring ConfigMap. */
export const agentReport = (fields: object = {}) =>
  JSON.stringify({
    version: 1,
    mode: 'auto',
    retry: 0,
    state: 'wired',
    reason: '',
    message: '',
    halts: false,
    changedAt: 0,
    ...fields,
  });
