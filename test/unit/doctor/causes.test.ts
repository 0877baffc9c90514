// The rows of the table that no integration test reaches, each with the text that Go or the kubelet gives.
import { expect, test } from 'vitest';
import { causeOf } from '../../../src/doctor/checks/causes/causes.ts';
import { resultOfReply } from '../../../src/doctor/evidence/calls.ts';
import { UnavailableError } from '../../../src/doctor/evidence/evidence.ts';
import { settingsFrom } from '../../support/settings.ts';

const go = (error: string) => [500, `Get "https://n:10250/containerLogs/a/b/c": ${error}`];
const node = { name: 'n', labels: {}, addresses: ['192.0.2.1'], kubeletPort: 10250, hasHostname: true };

/** For a user who may read nothing but the nodes. */
function explain(route: string, [status, text], { works = {}, flags = [], facts = {} } = {}) {
  const records = new Map([['n', node.addresses]]);
  const known = {
    options: { dnsServer: [] },
    settings: settingsFrom(flags),
    state: () => ({ allNodes: [], plan: { records: { records } } }),
  };
  const unavailable = () => {
    throw new UnavailableError();
  };
  const evidence = new Proxy(known, { get: (target, key) => target[key] ?? unavailable });
  const failure = {
    evidence,
    node: { ...node, ...facts },
    route,
    works: { tunnel: false, direct: false, ...works },
    reply: resultOfReply(status, text).reply,
  };
  const { says, fix } = causeOf(failure);
  return `${says(failure)}. ${fix(failure)}`;
}

test.each([
  ['tunnel', go('Bad Gateway'), {}, /HTTPS_PROXY.*NO_PROXY/],
  ['tunnel', go('No agent available'), {}, /Konnectivity/],
  ['tunnel', go('dial tcp: lookup n on 192.0.2.53:53: no such host'), {}, /either our DNS is down/],
  ['tunnel', go('dial tcp 192.0.2.9:10250: i/o timeout'), { facts: { hasHostname: false } }, /--hostname-override=n/],
  ['tunnel', go('x509: certificate has expired or is not yet valid'), {}, /tunnel server has expired.*\/pki/],
  ['direct', go('x509: certificate has expired or is not yet valid'), {}, /kubelet has expired.*get csr$/],
  ['direct', go('x509: certificate is valid for a, not n'), {}, /Give the kubelet of n a certificate/],
  ['tunnel', go('remote error: tls: internal error'), {}, /tunnel server has no serving certificate, or the kubelet/],
  ['tunnel', go('remote error: tls: bad certificate'), {}, /--kubelet-client-certificate/],
  ['tunnel', [401, ''], { works: { tunnel: true, direct: true } }, /which others accept.*clientCAFile on n/],
  ['tunnel', [401, ''], { works: { direct: true }, flags: ['--profile=raven'] }, /^(?!.*yurttunnel).*raven-agent/],
  ['direct', [401, ''], { works: { direct: true } }, /other kubelets accept it.*clientCAFile on n/],
  ['direct', [403, 'Forbidden (user=anyone)'], {}, /^(?!.*anyone).*kube-apiserver's client.*kubelet-api-admin/],
  ['tunnel', [500, 'Internal error occurred: Authorization error (user=a)'], {}, /cannot ask the API server/],
  ['tunnel', [502, ''], {}, /does not show that its kubelet was reached/],
  ['direct', [503, ''], {}, /the tunnel seems to answer in its place/],
  ['direct', [404, ''], {}, /another machine's.*--node-ip/],
  [
    'direct',
    go('dial tcp 192.0.2.1:10250: i/o timeout'),
    { flags: ['--edge-selector=a=b'] },
    /--edge-selector \(a=b\)/,
  ],
  [
    'direct',
    go('dial tcp 192.0.2.1:10250: i/o timeout'),
    { facts: { controlPlane: true } },
    /^(?!.*edge).*Start the kubelet/,
  ],
])('%s, %j, %j', (route, reply, context, explanation) => {
  expect(explain(route, reply, context)).toMatch(explanation);
});
