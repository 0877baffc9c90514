import { describe } from 'vitest';
import { goError, testFaults } from '../../../support/doctor/evidence.ts';
import { DNS_IP, HOST_RESOLVER_IP } from '../../../support/doctor/isolated-rig.ts';
import { apiServerPod, clusterDns, OURS, workload } from '../../../support/doctor/objects.ts';
import { controlPlane, edgeNode, TUNNEL_IP } from '../../../support/objects.ts';

const CLUSTER_DNS_IP = '127.96.0.54';
const NO_HOST = goError('dial tcp: lookup edge-1 on 192.0.2.53:53: no such host');
const UNWIRED = { dnsPolicy: undefined, dnsConfig: undefined };

const editCorefile = (from: string | RegExp, to: string) => (c) => {
  const { data } = c.find('ConfigMap', `${OURS}-corefile`);
  data.Corefile = data.Corefile.replace(from, to);
};

function addClusterDns(c, plugins?: string) {
  editCorefile('10.96.0.10', CLUSTER_DNS_IP)(c);
  c.put(...clusterDns(plugins));
}

describe('dns-config, on our own CoreDNS', () => {
  testFaults([
    [
      'a missing mount',
      (c) => c.podSpec(OURS).containers[1].volumeMounts.shift(),
      ['fail dns-config records-not-served'],
      /not mounted there/,
    ],
    [
      'a missing hosts block',
      editCorefile(/hosts \/[^}]*\}/, ''),
      ['fail dns-config records-not-served'],
      /no hosts block reads them/,
    ],
    ['a missing Service', (c) => c.remove('Service', 'tunnel-dns'), ['fail dns-config dns-service-missing']],
    ['a long TTL', editCorefile(/ttl \d+/, ''), ['warn dns-config long-cache'], /TTL of 3600 s/],
    ['a long cache', editCorefile('errors', 'cache 300'), ['warn dns-config long-cache'], /300 s/],
    [
      "the cluster's DNS is at another address",
      (c) => c.put(...clusterDns()),
      ['fail dns-config cluster-dns-wrong'],
      /dns\.clusterDNS=127\.96\.0\.54/,
    ],
    ['it is at that address', (c) => addClusterDns(c), []],
    [
      'it has another domain',
      (c) => addClusterDns(c, 'kubernetes corp.local in-addr.arpa'),
      ['warn dns-config cluster-dns-wrong'],
      /--cluster-domain=corp\.local/,
    ],
  ]);
});

describe("kube-apiserver's flags", () => {
  const flags = ['--kubelet-preferred-address-types', 'InternalIP,Hostname'];
  testFaults([
    [
      'Hostname is not first',
      (c) => c.put(apiServerPod({ flags })),
      ['fail apiserver-flags hostname-not-first'],
      /"InternalIP" before Hostname/,
    ],
    [
      'but iptables mode runs on that host',
      (c) => c.put(apiServerPod({ flags, host: 'cloud-1' })),
      ['warn apiserver-flags hostname-not-first'],
    ],
  ]);
});

describe("kube-apiserver's resolver", () => {
  const ETCD_BY_NAME = ['--etcd-servers=https://etcd-1:2379'];
  const wiredTo = (...nameservers: string[]) => apiServerPod({ dnsConfig: { nameservers } });
  const aliasing = (name: string) => apiServerPod({ hostAliases: [{ ip: TUNNEL_IP, hostnames: ['etcd', name] }] });

  const viaHostResolver = (c) => {
    c.installHostResolver('master');
    c.put(wiredTo(HOST_RESOLVER_IP));
    c.replies['edge-1'] = NO_HOST;
  };

  testFaults([
    [
      'its nameserver is dead, which iptables mode cannot help',
      (c) => c.put(apiServerPod({ host: 'cloud-1', dnsConfig: { nameservers: ['127.96.0.99'] } })),
      ['fail apiserver-resolver wrong-nameserver'],
    ],
    [
      "it asks its host's, and no call shows that iptables mode helps",
      (c) => {
        c.put(apiServerPod({ ...UNWIRED, host: 'cloud-1' }));
        c.replies = { 'edge-1': 'no-pod', 'edge-2': 'no-pod' };
      },
      ['fail apiserver-resolver wrong-nameserver'],
    ],
    [
      'it looks up no name, and iptables mode runs',
      (c) =>
        c.put(apiServerPod({ ...UNWIRED, host: 'cloud-1', flags: ['--kubelet-preferred-address-types=InternalIP'] })),
      ['warn apiserver-flags hostname-not-first', 'warn apiserver-resolver wrong-nameserver'],
    ],
    [
      'the host resolver is down, and its pod still seems ready',
      viaHostResolver,
      ['fail kubelet-reach host-resolver-down'],
      /^(?!.*kube-proxy).*resolver on master/,
    ],
    [
      'its pod is not ready',
      (c) => {
        viaHostResolver(c);
        c.find('Pod', 'resolver').status = {};
      },
      [
        'warn controller pod-down',
        'fail dns-answers pod-down',
        'fail apiserver-resolver pod-down',
        'fail kubelet-reach pod-down',
      ],
      /Pod kube-system\/resolver on master/,
    ],
    [
      'our DNS is only its second nameserver',
      (c) => c.put(wiredTo('127.0.0.2', DNS_IP)),
      ['fail apiserver-resolver wrong-nameserver'],
      /asks 127\.0\.0\.2 first/,
    ],
    [
      "it asks its host's, and iptables mode makes calls work",
      (c) => c.put(apiServerPod({ ...UNWIRED, host: 'cloud-1' })),
      ['warn apiserver-resolver wrong-nameserver'],
    ],
    [
      'an alias is wrong',
      (c) => c.put(aliasing('cloud-1')),
      ['fail apiserver-resolver hosts-entry'],
      /give cloud-1 the address 127\.96\.0\.10/,
    ],
    ['an alias is right for now', (c) => c.put(aliasing('edge-1')), ['warn apiserver-resolver hosts-entry']],
    [
      "etcd's alias stays where a node claims its name",
      (c) => c.put(aliasing('etcd-1'), edgeNode('edge-3', '127.168.1.3', ['Hostname', 'etcd-1'])),
      ['fail node-addresses hostname-not-published'],
    ],
    [
      'and where etcd runs on a control-plane node',
      (c) => {
        const hostAliases = [{ ip: '127.1.0.1', hostnames: ['cloud-1'] }];
        c.put(controlPlane(c.find('Node', 'cloud-1')));
        c.put(apiServerPod({ host: 'cloud-1', flags: ['--etcd-servers=https://cloud-1:2379'], hostAliases }));
      },
      [],
    ],
    [
      'a ClusterIP, with etcd known by name',
      (c) => c.put(apiServerPod({ flags: ETCD_BY_NAME })),
      ['warn apiserver-resolver boot-hazard'],
      /hostResolver\.enabled=true/,
    ],
    [
      'the same, beside a host resolver',
      (c) => {
        c.installHostResolver('master');
        c.put(apiServerPod({ flags: ETCD_BY_NAME }));
      },
      ['warn apiserver-resolver boot-hazard'],
      /--nameserver 127\.0\.10\.53/,
    ],
    [
      'a ClusterIP, with etcd known by address',
      (c) => c.put(apiServerPod({ flags: ['--etcd-servers=https://127.0.0.1:2379'] })),
      [],
    ],
    [
      'its host lacks the host resolver',
      (c) => c.installHostResolver('another'),
      ['warn apiserver-resolver host-resolver-down'],
    ],
    [
      'and lacks the label, which a pod that any kubelet can make must not earn',
      (c) => {
        c.installHostResolver('another');
        c.put(apiServerPod({ host: 'cloud-1' }));
      },
      ['warn apiserver-resolver host-resolver-down'],
      /If cloud-1 is a control-plane host, give it the label.*If not/,
    ],
    [
      'it asks a host resolver that its host lacks',
      (c) => {
        c.installHostResolver('another');
        c.put(wiredTo(HOST_RESOLVER_IP));
      },
      ['fail apiserver-resolver host-resolver-down'],
      /no pod on master/,
    ],
  ]);
});

describe('metrics-server', () => {
  const metricsServer = (args: string[] = [], spec = {}) => workload('Deployment', 'metrics-server', { args }, spec);
  const asking = (nameserver: string, spec = {}) =>
    metricsServer([], { dnsPolicy: 'None', dnsConfig: { nameservers: [nameserver] }, ...spec });
  testFaults([
    [
      "has hostNetwork, and so its host's nameserver",
      (c) => c.put(metricsServer([], { hostNetwork: true })),
      ['warn scrapers scraper-misses-tunnel'],
      /its host's nameserver.*"nameservers":\["127\.96\.0\.53"\]/,
    ],
    [
      'asks a DNS that lacks the records',
      (c) => {
        addClusterDns(c);
        c.put(metricsServer());
      },
      ['warn scrapers scraper-misses-tunnel'],
      /asks 127\.96\.0\.54.*"nameservers":\["127\.96\.0\.53"\]/,
    ],
    ['asks our DNS', (c) => c.put(asking(DNS_IP)), []],
    [
      'asks the address that our DNS had before a reinstall',
      (c) => c.put(asking('127.96.0.99')),
      ['warn scrapers scraper-misses-tunnel'],
      /asks 127\.96\.0\.99.*"nameservers":\["127\.96\.0\.53"\]/,
    ],
    [
      'asks the host resolver, which is not on its own loopback',
      (c) => {
        c.installHostResolver('master');
        c.put(asking(HOST_RESOLVER_IP));
      },
      ['warn scrapers scraper-misses-tunnel'],
    ],
    [
      "asks it in the host's network",
      (c) => {
        c.installHostResolver('master');
        c.put(asking(HOST_RESOLVER_IP, { hostNetwork: true }));
      },
      [],
    ],
  ]);
});
