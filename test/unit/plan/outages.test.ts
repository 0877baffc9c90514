import { expect, test } from 'vitest';
import { goneNameservers, tunnelDown } from '../../../src/plan/outages.ts';
import { apiServerFacts } from '../../../src/sources/needed-hosts.ts';
import { apiServerMirror } from '../../support/objects.ts';
import { settingsFrom } from '../../support/settings.ts';

const RANGES = '--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112';

test.for([
  ['a ClusterIP that is gone', ['10.96.0.53', '10.96.0.54'], [], true],
  ['one of the other family', ['FD00:96::35'], [], true],
  ['a host resolver that is gone', ['127.0.10.54'], [], true],
  ['a ClusterIP that is served', ['10.96.0.54', '10.96.0.53'], [], false],
  ['a host resolver that is served', ['127.0.10.53'], [], false],
  ["the host's own resolver", ['127.0.0.53'], [], false],
  ['a server outside the cluster', ['192.0.2.53'], [], false],
  [
    'a ClusterIP that is gone, while it calls by IP',
    ['10.96.0.53'],
    ['--kubelet-preferred-address-types=InternalIP'],
    false,
  ],
])('kube-apiserver asks %s', ([, nameservers, flags, reported]) => {
  const pod = apiServerMirror('cp', [RANGES, ...flags], { dnsPolicy: 'None', dnsConfig: { nameservers } });
  const problems = goneNameservers([apiServerFacts(pod)], ['10.96.0.54', '127.0.10.53']);
  expect(problems.map(({ subject }) => subject)).toEqual(reported ? ['cp'] : []);
});

test('the tunnel is down only where its endpoints are known, and none is ready', () => {
  expect([0, 1, undefined].map((ready) => tunnelDown(ready, settingsFrom()).length)).toEqual([1, 0, 0]);
});
