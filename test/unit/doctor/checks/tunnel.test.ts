import { describe, expect, test } from 'vitest';
import { diagnose, goError, testFaults } from '../../../support/doctor/evidence.ts';
import { agentService, TUNNEL_SERVER } from '../../../support/doctor/objects.ts';
import { TUNNEL_IP, tunnelConfig, tunnelService } from '../../../support/objects.ts';

const SERVICE = 'x-tunnel-server-internal-svc';
const REFUSED = goError(`dial tcp ${TUNNEL_IP}:10250: connect: connection refused`);

test('a healthy cluster passes every check', () => {
  expect(diagnose(() => {}).results.filter(({ findings }) => findings[0].status !== 'pass')).toEqual([]);
});

describe('the Service and the server', () => {
  testFaults([
    [
      'a headless Service',
      (c) => {
        c.put(tunnelService({ clusterIP: 'None' }));
        c.remove('Node', 'edge-2');
      },
      ['fail tunnel-service tunnel-no-address'],
      /is headless/,
    ],
    [
      'a pending load balancer',
      (c) => {
        c.put(tunnelService({ type: 'LoadBalancer' }));
        c.flags.push('--tunnel-address=load-balancer');
      },
      ['fail tunnel-service tunnel-no-address'],
      /no load-balancer IP/,
    ],
    [
      'no port 10250',
      (c) => c.find('Service', SERVICE).spec.ports.shift(),
      ['fail tunnel-service tunnel-port-missing'],
      /"name":"https","port":10250,"targetPort":10263/,
    ],
    [
      'port 10255 has the wrong target',
      (c) => {
        c.find('Service', SERVICE).spec.ports[1].targetPort = 1;
      },
      ['warn tunnel-service tunnel-port-wrong'],
    ],
    [
      'no server is ready, which explains a refused call',
      (c) => {
        c.find('Pod', 'server-1').status.conditions = [];
        c.replies['edge-1'] = REFUSED;
      },
      ['fail tunnel-endpoints tunnel-server-down', 'fail kubelet-reach tunnel-server-down'],
    ],
    [
      'the server listens on loopback',
      (c) => c.container(TUNNEL_SERVER).args.push('--bind-address', '127.0.0.1'),
      ['fail tunnel-endpoints tunnel-server-loopback'],
      /--bind-address=\$\(NODE_IP\)/,
    ],
    [
      'three servers with the default --server-count',
      (c) => {
        c.find('Deployment', TUNNEL_SERVER).spec.replicas = 3;
        c.replies['edge-1'] = [503];
      },
      ['fail tunnel-endpoints server-count', 'fail kubelet-reach server-count'],
      /--server-count=3/,
    ],
  ]);
});

describe('ports', () => {
  testFaults([
    [
      'a bad entry',
      (c) => c.put(tunnelConfig({ 'https-proxy-ports': '$(x).\u001b[2J' })),
      ['fail ports plan-problem'],
      /The entry "\$\(x\)\.\\u001b\[2J" in https-proxy-ports/,
    ],
    [
      'a port that is left over',
      (c) => c.find('Service', SERVICE).spec.ports.push({ name: 'dnat-1', port: 1, protocol: 'TCP' }),
      ['warn ports ports-stale'],
    ],
    [
      'HTTP on loopback',
      (c) => {
        c.put(tunnelConfig({ 'http-proxy-ports': '9100' }));
        c.container(TUNNEL_SERVER).args.pop();
      },
      ['fail ports ports-stale', 'fail ports tunnel-server-loopback'],
      /--insecure-bind-address=\$\(NODE_IP\)/,
    ],
  ]);
});

describe('agents that are given no address', () => {
  const ports = [{ name: 'tcp', port: 10262 }];
  const annotations = { 'x-tunnel-server-external-addr': '192.0.2.7:10262' };
  const balanced = agentService({ type: 'LoadBalancer' });

  test.for([
    [
      'a NodePort',
      agentService(),
      'warn',
      /127\.1\.0\.1:31008.*--tunnelserver-addr=PUBLIC_IP:31008, write nodePort: 31008/,
    ],
    ['a ClusterIP', agentService({ type: 'ClusterIP', clusterIP: '192.0.2.9', ports }), 'warn', /:10262, a ClusterIP/],
    ['an annotation', agentService({ type: 'ClusterIP', ports }, { annotations }), 'pass', /192\.0\.2\.7:10262/],
    ['a pending load balancer', balanced, 'warn', /find no address/],
    [
      'a load balancer',
      { ...balanced, status: { loadBalancer: { ingress: [{ ip: '192.0.2.8' }] } } },
      'pass',
      /192\.0\.2\.8:10262/,
    ],
  ])('%s', ([, service, status, text]) => {
    const found = diagnose((c) => {
      c.container('yurt-tunnel-agent').args = [];
      c.put(service);
    }).of('agent-address');
    expect([found.status, found.cause]).toEqual([status, status === 'warn' ? 'agent-address' : undefined]);
    expect(`${found.message} ${found.fix}`).toMatch(text);
  });
});

describe('Raven', () => {
  const raven = (change) => (c) => {
    c.moveToRaven();
    change(c);
  };
  const TIMEOUT = goError('dial tcp 127.168.1.2:10250: i/o timeout');

  testFaults([
    ['works', raven(() => {}), []],
    [
      'has the wrong profile',
      raven((c) => {
        c.flags = [];
      }),
      ['fail tunnel-service wrong-profile'],
      /--profile=raven/,
    ],
    [
      'has no exposed Gateway',
      raven((c) => {
        delete c.find('Gateway', 'gw-cloud').spec.exposeType;
        c.remove('Service', 'x-raven-proxy-internal-svc');
        c.replies['edge-1'] = TIMEOUT;
      }),
      ['fail tunnel-service tunnel-service-missing', 'fail kubelet-reach tunnel-service-missing'],
      /spec\.exposeType .* 10250 in spec\.proxyConfig\.proxyHTTPSPort/,
    ],
    [
      'has a Gateway that names no port',
      raven((c) => {
        delete c.find('Gateway', 'gw-cloud').spec.proxyConfig;
        c.remove('Service', 'x-raven-proxy-internal-svc');
      }),
      ['fail tunnel-service tunnel-service-missing'],
      /gw-cloud .*"proxyHTTPSPort":"10250"/,
    ],
    [
      "a node's Gateway has no active endpoint",
      raven((c) => {
        c.find('Gateway', 'gw-shop').status = {};
        c.replies['edge-1'] = [400, 'no active endpoints for gw gw-shop'];
      }),
      ['fail kubelet-reach gateway-down'],
      /Make edge-2 Ready.*Gateway gw-shop/,
    ],
    [
      'its endpoint is not connected',
      raven((c) => {
        c.replies['edge-1'] = [503];
      }),
      ['fail kubelet-reach gateway-down'],
      /raven-agent runs on edge-2, the endpoint of Gateway gw-shop/,
    ],
    [
      'its label names no Gateway',
      raven((c) => {
        c.remove('Gateway', 'gw-shop');
        c.replies['edge-1'] = [503];
      }),
      ['fail kubelet-reach agent-down'],
    ],
    [
      'its client certificate is refused',
      raven((c) => {
        c.replies = { 'edge-1': [401], 'edge-2': [401], 'cloud-1': [401] };
      }),
      ['fail kubelet-reach client-certificate'],
      /^(?!.*yurttunnel).*raven-agent/,
    ],
  ]);

  test('a stock kube-apiserver is at fault only while the proxy is on', () => {
    const statusWith = (value: string) =>
      diagnose(
        raven((c) => {
          c.find('Pod', 'kube-apiserver').spec.dnsPolicy = undefined;
          c.find('ConfigMap', 'raven-cfg').data['enable-l7-proxy'] = value;
        }),
      ).of('apiserver-resolver').status;
    expect([statusWith('false'), statusWith('true')]).toEqual(['skip', 'fail']);
  });
});
