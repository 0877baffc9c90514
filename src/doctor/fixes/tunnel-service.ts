import type { V1ServicePort } from '@kubernetes/client-node';
import { KUBELET_PORT, READ_ONLY_PORT } from '../../inspect/openyurt/openyurt.ts';
import { objectOf } from '../../inspect/pods/programs.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { serviceSubject, tunnelServerOf } from '../evidence/tunnel.ts';
import { jsonPatch, kubectl } from './fixes.ts';
import { exposeGateway } from './raven.ts';

export function createService(evidence: Evidence): string {
  const { profile, namespace, tunnelService, securePort, insecurePort } = evidence.settings;
  if (profile === 'raven') return exposeGateway(evidence, KUBELET_PORT);
  const server = tunnelServerOf(evidence);
  if (!server) return 'Install yurt-tunnel-server, correct --tunnel-service, or set --tunnel-address.';
  const ports = [
    { name: 'https', port: KUBELET_PORT, targetPort: server.securePort ?? securePort },
    { name: 'http', port: READ_ONLY_PORT, targetPort: server.insecurePort ?? insecurePort },
  ];
  const overrides = JSON.stringify({ spec: { ports } });
  const flags = [`--name=${tunnelService}`, `--port=${KUBELET_PORT}`, `--overrides=${overrides}`];
  return kubectl(evidence, namespace, 'expose', objectOf(server.workload), ...flags);
}

export function addKubeletPort(evidence: Evidence, port: number): string {
  const { securePort, profile } = evidence.settings;
  if (profile === 'raven') return exposeGateway(evidence, port);
  const ports = evidence.tunnelService()?.spec?.ports ?? [];
  const name = port === KUBELET_PORT && !ports.some((entry) => entry.name === 'https') ? 'https' : `kubelet-${port}`;
  // A Service with several ports must name them all.
  const naming = ports.some((entry) => !entry.name) ? [{ op: 'add', path: '/spec/ports/0/name', value: 'first' }] : [];
  const value = { name, port, targetPort: tunnelServerOf(evidence)?.securePort ?? securePort };
  return patchService(evidence, [...naming, { op: 'add', path: '/spec/ports/-', value }]);
}

/** Gives one of `all` a new target, or with none, removes it. It fails if the list has changed since. */
export function editPort(
  all: readonly V1ServicePort[],
  entry: V1ServicePort,
  target: V1ServicePort['targetPort'],
): object[] {
  const path = `/spec/ports/${all.findIndex(({ name }) => name === entry.name)}`;
  const edit = target === undefined ? { op: 'remove', path } : { op: 'add', path: `${path}/targetPort`, value: target };
  return [{ op: 'test', path: `${path}/port`, value: entry.port }, edit];
}

export function patchService(evidence: Evidence, operations: object[]): string {
  return jsonPatch(evidence, evidence.settings.namespace, serviceSubject(evidence), operations);
}
