// Each reply has the text that Go, the tunnel or the kubelet gives.
import { describe, expect, test } from 'vitest';
import { diagnose, goError, testFaults, unavailable } from '../../../support/doctor/evidence.ts';
import { apiServerPod, clusterDns, edgeNodeIn, OURS, POOL } from '../../../support/doctor/objects.ts';
import { cloudNode, controlPlane, edgeNode, TUNNEL_IP } from '../../../support/objects.ts';

const NO_HOST = goError('dial tcp: lookup edge-1 on 192.0.2.53:53: no such host');
const EXPIRED = goError('x509: certificate has expired or is not yet valid');
const CLOUD_TIMEOUT = goError('dial tcp 127.1.0.1:10250: i/o timeout');
const tunnel = (reply) => ({ 'edge-1': reply, 'edge-2': reply });

test.for([
  [tunnel(goError('Bad Gateway')), 'https-proxy', /NO_PROXY/],
  [tunnel(goError('No agent available')), 'egress-selector', /Konnectivity/],
  [tunnel(NO_HOST), 'lookup-fails', /reach our DNS at 127\.96\.0\.53/],
  [tunnel(goError('dial tcp 192.0.2.9:10250: i/o timeout')), 'hosts-entry', /Remove edge-1 from \/etc\/hosts/],
  [tunnel(goError('dial tcp 192.0.2.9:10250: i/o timeout', '192.0.2.9')), 'hostname-not-first', /setup apiserver/],
  [tunnel(EXPIRED), 'serving-certificate', /clock.*\/pki/],
  [{ 'cloud-1': EXPIRED }, 'serving-certificate', /clock.*get csr$/],
  [
    { 'cloud-1': goError('x509: certificate is valid for a, not cloud-1') },
    'serving-certificate',
    /Give the kubelet of cloud-1/,
  ],
  [tunnel(goError('x509: certificate is valid for a, not edge-1')), 'kubelet-ca', /--kubelet-ca=remove/],
  [tunnel(goError('remote error: tls: internal error')), 'serving-certificate', /tunnel server's CSR.*kubelet/],
  [tunnel(goError('remote error: tls: bad certificate')), 'client-certificate', /--kubelet-client-certificate/],
  [{ 'edge-1': [401] }, 'client-certificate', /clientCAFile on edge-1\.$/],
  [tunnel([401]), 'client-certificate', /^(?!.*--kubelet-client-certificate).*\/var\/lib\/yurttunnel-server\/pki/],
  [{ ...tunnel([401]), 'cloud-1': [401] }, 'client-certificate', /\/pki.*--kubelet-client-certificate/],
  [
    { 'cloud-1': [403, 'Forbidden (user=anyone)'] },
    'kubelet-forbids',
    /^(?!.*anyone).*kubelet-api-admin.*of kube-apiserver/,
  ],
  [tunnel([403]), 'kubelet-forbids', /of the tunnel server/],
  [tunnel([500, 'Internal error occurred: Authorization error (user=a)']), 'kubelet-forbids', /YurtHub/],
  [
    tunnel(goError(`dial tcp ${TUNNEL_IP}:10250: connect: connection refused`)),
    'tunnel-unreachable',
    /--tunnel-address/,
  ],
  [tunnel('silence'), 'tunnel-unreachable', /kube-proxy/],
  [tunnel(goError('EOF')), 'tunnel-unreachable', /--previous/],
  [{ 'edge-1': 'silence' }, 'agent-down', /edge-1 can reach the tunnel server/],
  [tunnel([503]), 'agent-down', /tunnel agent/],
  [tunnel([400, 'node "edge-1" not found']), 'tunnel-refuses', /InternalIP/],
  [tunnel([404]), 'wrong-kubelet', /--node-ip/],
  [{ 'cloud-1': [404] }, 'wrong-kubelet', /--node-ip/],
  [{ 'cloud-1': [503] }, 'wrong-kubelet', /\/etc\/hosts/],
  [{ 'cloud-1': CLOUD_TIMEOUT }, 'kubelet-unreachable', /Start the kubelet of cloud-1.*If it is an edge node/],
  [tunnel([405]), 'debugging-handlers-off', /enableDebuggingHandlers/],
  [{ 'cloud-1': [405] }, 'debugging-handlers-off', /cloud-1/],
  [tunnel([502]), 'unknown-reply', /logs of kube-apiserver, the tunnel server/],
])('%j is %s', ([replies, cause, fix]) => {
  const found = diagnose((c) => Object.assign(c.replies, replies));
  expect(found.verdicts).toEqual([`fail kubelet-reach ${cause as string}`]);
  expect(found.of('kubelet-reach').fix).toMatch(fix);
});

describe('the rest of the evidence', () => {
  testFaults([
    [
      'a port that only another node needs explains nothing',
      (c) => {
        c.replies = { 'edge-1': 'silence', 'edge-2': 'no-pod' };
        c.find('Node', 'edge-2').status.daemonEndpoints = { kubeletEndpoint: { Port: 10351 } };
      },
      ['fail tunnel-service tunnel-port-missing', 'fail kubelet-reach tunnel-unreachable'],
    ],
    [
      'nor does a wrong edge selector',
      (c) => {
        c.replies = tunnel([502]);
        c.flags.push('--edge-selector=a=b');
      },
      ['fail node-addresses edge-selector', 'fail kubelet-reach unknown-reply'],
    ],
    [
      "nor a fault in forwarding the cluster's names",
      (c) => {
        c.replies = tunnel(NO_HOST);
        c.put(...clusterDns());
      },
      ['fail dns-config cluster-dns-wrong', 'fail kubelet-reach lookup-fails'],
    ],
    [
      'a lookup fails, and kube-apiserver is not wired',
      (c) => {
        c.replies = tunnel(NO_HOST);
        c.put(apiServerPod({ dnsPolicy: undefined }));
      },
      ['fail apiserver-resolver wrong-nameserver', 'fail kubelet-reach wrong-nameserver'],
    ],
    [
      'a lookup fails, and our DNS has no pod',
      (c) => {
        c.replies = tunnel(NO_HOST);
        c.find('Deployment', OURS).spec.replicas = 0;
        c.remove('Pod', 'ours-1');
        c.remove('Pod', 'ours-2');
      },
      ['fail dns-answers pod-down', 'fail kubelet-reach pod-down'],
      /^(?![^]*setup)/,
    ],
    [
      "a lookup fails, and kube-apiserver's pods cannot be read",
      (c) => {
        c.replies = tunnel(NO_HOST);
        c.evidence.apiServers = unavailable;
      },
      ['fail kubelet-reach lookup-fails'],
      /See which nameserver/,
    ],
    [
      "one node's fault does not explain another's",
      (c) => {
        c.replies['edge-1'] = NO_HOST;
        c.put(cloudNode('cloud-2'));
      },
      ['fail node-addresses node-no-address', 'fail kubelet-reach lookup-fails'],
    ],
    ...[goError('dial tcp 127.0.0.1:10250: connect: connection refused'), [404]].map((reply) => [
      `a Hostname that is refused explains ${reply.join(' ')}`,
      (c) => {
        c.put(edgeNode('edge-3', '127.168.1.3', ['Hostname', 'localhost']));
        c.replies['edge-3'] = reply;
      },
      ['fail node-addresses hostname-not-published', 'fail kubelet-reach hostname-not-published'],
    ]),
    [
      "etcd's name is not taken out of /etc/hosts",
      (c) => {
        c.put(controlPlane(c.find('Node', 'cloud-1')));
        c.flags.push('--protected-names=cloud-1');
        c.replies['cloud-1'] = goError('dial tcp 127.2.0.1:10250: i/o timeout');
      },
      ['fail kubelet-reach kubelet-unreachable'],
      /^(?!.*Remove)/,
    ],
    [
      'the end of a long reply is kept',
      (c) => {
        c.replies['cloud-1'] = goError(`x509: certificate is valid for ${'a.example, '.repeat(40)}not cloud-1`);
      },
      ['fail kubelet-reach serving-certificate'],
      /x509.{0,400}not cloud-1/,
    ],
    [
      'other cloud kubelets accept the client certificate',
      (c) => {
        c.replies['cloud-1'] = [401];
        c.put(cloudNode('cloud-2', '127.1.0.2'));
      },
      ['fail kubelet-reach client-certificate'],
      /clientCAFile on cloud-1\.$/,
    ],
    [
      'a control-plane node is never an edge node',
      (c) => {
        c.replies['cloud-1'] = CLOUD_TIMEOUT;
        c.put(controlPlane(c.find('Node', 'cloud-1')));
      },
      ['fail kubelet-reach kubelet-unreachable'],
      /^(?!.*edge)/,
    ],
    [
      'another edge selector',
      (c) => {
        c.replies['cloud-1'] = CLOUD_TIMEOUT;
        c.flags.push('--edge-selector=openyurt.io/is-edge-worker!=false');
      },
      ['fail kubelet-reach kubelet-unreachable'],
      /match --edge-selector/,
    ],
    [
      'a site has no Ready node',
      (c) => {
        c.put(edgeNodeIn('till', { [POOL]: 'shop' }));
        c.find('Node', 'till').status.conditions = [{ type: 'Ready', status: 'Unknown' }];
      },
      ['warn kubelet-reach site-offline'],
      /1 of 1 site.*: shop\./,
    ],
    [
      'a site is silent',
      (c) => {
        c.put(edgeNodeIn('till', { [POOL]: 'shop' }));
        c.replies.till = 'silence';
      },
      ['fail kubelet-reach agent-down'],
      /1 of 1 site cannot be reached: shop\..*no answer in 12 s/,
    ],
  ]);
});

describe('kube-apiserver has an egress selector', () => {
  const calls = (replies) => (c) => {
    c.put(apiServerPod({ flags: ['--egress-selector-config-file=/etc/egress.yaml'] }));
    c.replies = replies;
  };
  const named = /--egress-selector-config-file="\/etc\/egress\.yaml"/;
  testFaults([
    ['and calls work', calls({}), []],
    [
      'whose socket is missing',
      calls(tunnel(goError('dial unix /run/k.socket: connect: no such file or directory'))),
      ['fail kubelet-reach egress-selector'],
      named,
    ],
    ['and calls hang', calls(tunnel('silence')), ['fail kubelet-reach egress-selector'], named],
    ['and the tunnel itself answers', calls(tunnel([503])), ['fail kubelet-reach agent-down'], named],
  ]);
});
