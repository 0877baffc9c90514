import { expect, test } from 'vitest';
import { detectProfile } from '../../../../src/inspect/openyurt/openyurt.ts';
import { findTunnelServer } from '../../../../src/inspect/openyurt/tunnel-server.ts';
import { toWorkload } from '../../../../src/inspect/pods/programs.ts';
import { workload } from '../../../support/doctor/objects.ts';

function deployment(name: string, container: object = {}, replicas = 1) {
  const object = workload('Deployment', name, container);
  return toWorkload('Deployment', { ...object, spec: { ...object.spec, replicas } });
}
const YURT = { metadata: { name: 'x-tunnel-server-internal-svc' } };
const RAVEN = { metadata: { name: 'x-raven-proxy-internal-svc' } };

test.each([
  ['nothing', [], [], false, undefined],
  ['both tunnels', [deployment('yurt-tunnel-server')], [YURT, RAVEN], true, 'yurt-tunnel'],
  ["Raven, beside yurt-tunnel's remains", [deployment('yurt-tunnel-server', {}, 0)], [YURT, RAVEN], true, 'raven'],
  ["yurt-tunnel's Service, and Raven for layer 3", [deployment('raven-agent')], [YURT], true, 'yurt-tunnel'],
  ["Raven's agent alone", [deployment('raven-agent')], [], false, 'raven'],
  ["Raven's config alone", [], [], true, 'raven'],
])('the profile of %s', (_, workloads, services, hasConfig, profile) => {
  expect(detectProfile(workloads, services, hasConfig)).toBe(profile);
});

test.each([
  [{}, { securePort: 10263, insecurePort: 10264, serverCount: 1, secureOnLoopback: false, insecureOnLoopback: true }],
  [{ args: ['--secure-port=1', '--secure-port', '2'] }, { securePort: 2 }],
  [{ args: ['--server-count=$(N)'], env: [{ name: 'N', value: '3' }] }, { serverCount: 3 }],
  [{ args: ['--server-count=$(N)', '--secure-port=$(P)'] }, { serverCount: undefined, securePort: undefined }],
  [{ args: ['--insecure-bind-address=::1'] }, { insecureOnLoopback: true }],
  [
    { command: ['sh', '-c', 'exec yurt-tunnel-server \\\n --insecure-bind-address="$IP" --server-count 2'] },
    { insecureOnLoopback: false, serverCount: 2 },
  ],
])('the tunnel server with %j', (container, facts) => {
  expect(findTunnelServer([deployment('yurt-tunnel-server', container)])).toMatchObject(facts);
});
