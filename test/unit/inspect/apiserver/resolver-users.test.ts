import { expect, test } from 'vitest';
import { dependenceOn } from '../../../../src/inspect/apiserver/resolver-users.ts';

const RESOLVERS = ['127.0.10.53', 'fd00:96::35'];
const OWN_FILE = { volumeMounts: [{ name: 'dns', mountPath: '/etc/resolv.conf' }] };
const pod = (spec: object, container: object = {}) => ({
  metadata: { name: 'api' },
  spec: { containers: [{ name: 'kube-apiserver', ...container }], ...spec },
});
const asking = (...nameservers: string[]) => ({ dnsConfig: { nameservers } });

test.for([
  ['as setup wires it', pod({ dnsPolicy: 'None', ...asking('127.0.10.53', '192.0.2.1') }), 'at 127.0.10.53'],
  ["behind the host's nameservers", pod({ dnsPolicy: 'Default', ...asking('127.0.10.53') }), 'at 127.0.10.53'],
  ['in another spelling', pod(asking('192.0.2.1', 'FD00:96:0::35')), 'at fd00:96::35'],
  ['under another name', pod(asking('127.0.10.53'), { name: 'main', command: ['/bin/kube-apiserver'] }), 'api asks'],
  ['by a file that cannot be read from here', pod({}, OWN_FILE), 'mounted /etc/resolv.conf'],
])('a kube-apiserver depends on a resolver %s', ([, each, reason]) => {
  expect(dependenceOn(RESOLVERS, each)).toContain(reason);
});

test.for([
  ['a stock kube-apiserver', pod({})],
  ["one that asks another release's resolver", pod(asking('127.0.20.53'))],
  ['one that dials IPs', pod({}, { ...OWN_FILE, args: ['--kubelet-preferred-address-types=InternalIP'] })],
  ['another program', pod(asking('127.0.10.53'), { name: 'prometheus' })],
])('%s does not', ([, each]) => {
  expect(dependenceOn(RESOLVERS, each)).toBeUndefined();
});
