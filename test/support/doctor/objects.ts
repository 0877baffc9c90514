// The objects of a cluster in which everything works.
import { readManifests } from '../chart.ts';
import { QUICK_ELECTION } from '../controller.ts';
import { cloudNode, configMap, edgeNode, trusted, tunnelConfig, tunnelService } from '../objects.ts';
import { CLOUD_IP, DNS_IP } from './isolated-rig.ts';

export const OURS = 'tunnel-dns-controller';
export const TUNNEL_SERVER = 'yurt-tunnel-server';
export const POOL = 'apps.openyurt.io/nodepool';
const namespace = 'kube-system';

export function workload(kind: string, name: string, container: object, spec: object = {}, app = name) {
  const labels = { 'k8s-app': app };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: name, ...container }], ...spec } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}

export const service = (name: string, spec: object, metadata: object = {}) => ({
  ...tunnelService(),
  metadata: { name, namespace, ...metadata },
  spec,
});

export function pod(name: string, nodeName: string, spec: object = {}, labels: object = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, labels },
    spec: { nodeName, containers: [{ name: 'main', image: 'main' }], ...spec },
  };
}

/** As `setup apiserver` leaves it. */
export function apiServerPod({
  flags = ['--kubelet-preferred-address-types=Hostname,InternalIP'],
  host = 'master',
  ...spec
} = {}) {
  const containers = [{ name: 'kube-apiserver', image: 'kube-apiserver', command: ['kube-apiserver', ...flags] }];
  const resolver = { dnsPolicy: 'None', dnsConfig: { nameservers: [DNS_IP] } };
  const { metadata, ...fields } = pod(
    'kube-apiserver',
    host,
    { containers, hostNetwork: true, ...resolver, ...spec },
    { component: 'kube-apiserver' },
  );
  const annotations = { 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint': '127.0.0.1:6443' };
  return { ...fields, metadata: { ...metadata, annotations } };
}

/** An edge node with further labels. */
export function edgeNodeIn(name: string, labels: object) {
  const node = edgeNode(name);
  return { ...node, metadata: { name, labels: { ...node.metadata.labels, ...labels } } };
}

export const agentService = (spec: object = {}, metadata: object = {}) =>
  service(
    'x-tunnel-server-svc',
    { type: 'NodePort', ports: [{ name: 'tcp', port: 10262, nodePort: 31008 }], ...spec },
    metadata,
  );

export function gateway(name: string, nodeName: string, spec: object = {}) {
  const endpoints = [{ nodeName, type: 'proxy' }];
  const status = { activeEndpoints: endpoints };
  return {
    apiVersion: 'raven.openyurt.io/v1beta1',
    kind: 'Gateway',
    metadata: { name },
    spec: { endpoints, ...spec },
    status,
  };
}

/** The cluster's own CoreDNS, which does not serve the records. It is never started. */
export function clusterDns(plugins = 'cache 30') {
  const container = {
    args: ['-conf', '/etc/coredns/Corefile'],
    volumeMounts: [{ name: 'config', mountPath: '/etc/coredns' }],
  };
  return [
    configMap('coredns', { Corefile: `.:53 {\n    errors\n    forward . 127.0.0.1:5353\n    ${plugins}\n}\n` }),
    workload(
      'Deployment',
      'coredns',
      container,
      { volumes: [{ name: 'config', configMap: { name: 'coredns' } }] },
      'kube-dns',
    ),
    service('kube-dns', {
      clusterIP: '127.96.0.54',
      selector: { 'k8s-app': 'kube-dns' },
      ports: [{ port: 53, protocol: 'UDP' }],
    }),
  ];
}

export function healthyObjects() {
  const manifests = readManifests();
  manifests.pod.spec.containers[0].args.push(...QUICK_ELECTION);
  manifests.find('Service').spec.clusterIP = DNS_IP;
  return [
    cloudNode('cloud-1', CLOUD_IP),
    edgeNode('edge-1'),
    trusted(edgeNode('edge-2', '127.168.1.2', ['Hostname', 'Shop-2'])),
    tunnelService({ selector: { 'k8s-app': TUNNEL_SERVER } }),
    tunnelConfig({ 'http-proxy-ports': '9100' }),
    agentService(),
    workload(
      'Deployment',
      TUNNEL_SERVER,
      {
        args: ['--enable-dns-controller=false', '--bind-address=$(NODE_IP)', '--insecure-bind-address=$(NODE_IP)'],
        env: [{ name: 'NODE_IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }],
      },
      { hostNetwork: true },
    ),
    workload('DaemonSet', 'yurt-tunnel-agent', { args: ['--tunnelserver-addr=tunnel.example:31008'] }),
    pod('agent-1', 'edge-1'),
    pod('agent-2', 'edge-2'),
    apiServerPod(),
    ...manifests.objects.filter(({ kind }) => kind !== 'PodDisruptionBudget'),
  ];
}
