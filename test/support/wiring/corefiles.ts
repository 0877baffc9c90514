import { readFileSync } from 'node:fs';

const fixture = (name: string) => readFileSync(new URL(`../../fixtures/${name}.Corefile`, import.meta.url), 'utf8');

export const KUBEADM_COREFILE = fixture('kubeadm');
export const K3S_COREFILE = fixture('k3s');

/** node-local-dns as Kubernetes ships it: only the cluster's zone goes to the cluster's DNS, unless `rest` does too. */
export function nodeLocalDns(rest = '__PILLAR__UPSTREAM__SERVERS__') {
  const labels = { 'k8s-app': 'node-local-dns' };
  const container = {
    name: 'node-cache',
    image: 'registry.example/dns/k8s-dns-node-cache:1.26.4',
    args: ['-localip', '127.0.20.10', '-conf', '/etc/Corefile'],
    volumeMounts: [{ name: 'config', mountPath: '/etc/coredns' }],
  };
  const configMap = { name: 'node-local-dns', items: [{ key: 'Corefile', path: 'Corefile.base' }] };
  const template = {
    metadata: { labels },
    spec: { containers: [container], volumes: [{ name: 'config', configMap }] },
  };
  const block = (zone: string, to: string) => `${zone}:53 {\n  cache 30\n  bind 127.0.20.10\n  forward . ${to}\n}\n`;
  return {
    Corefile: block('cluster.local', '__PILLAR__CLUSTER__DNS__') + block('.', rest),
    daemonSet: {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'node-local-dns', namespace: 'kube-system' },
      spec: { selector: { matchLabels: labels }, template },
    },
  };
}
