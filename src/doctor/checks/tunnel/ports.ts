import { objectOf, titleOf } from '../../../inspect/pods/programs.ts';
import { syncsPorts } from '../../../plan/settings.ts';
import { type Evidence, orElse } from '../../evidence/evidence.ts';
import { serviceSubject, serviceTitle, tunnelServerOf } from '../../evidence/tunnel.ts';
import { listenOnPodAddress, setFlagsFix } from '../../fixes/set-flags.ts';
import { editPort, patchService } from '../../fixes/tunnel-service.ts';
import { about, type Check, type Found, fail, listed, warn } from '../check.ts';

export const ports: Check = {
  id: 'ports',
  subject: serviceSubject,
  skipReason({ settings, state }): string | undefined {
    if (settings.profile === 'raven') return "Raven's gateway controller owns the ports.";
    if (!syncsPorts(settings)) return 'The controller leaves the ports alone: --sync-ports is false.';
    return state().snapshot.service ? undefined : 'There is no tunnel Service.';
  },
  probes: [
    (evidence) => otherPorts(evidence) ?? outOfSync(evidence),
    httpOnLoopback,
    ({ state }) => state().plan.ports.problems.map(({ cause, fix }) => fail('plan-problem', cause, fix)),
  ],
  passed: ({ state }) =>
    `The Service has every configured port: ${listed([...state().plan.ports.targets.keys()]) || 'none'}.`,
};

/** The controller would undo a patch of the Service, so its own flags must change. */
function otherPorts(evidence: Evidence): Found {
  const server = tunnelServerOf(evidence);
  if (!server) return undefined;
  const { settings, state } = evidence;
  const wrong = [
    { flag: 'secure-port', ours: settings.securePort, theirs: server.securePort ?? settings.securePort },
    { flag: 'insecure-port', ours: settings.insecurePort, theirs: server.insecurePort ?? settings.insecurePort },
  ].filter(({ ours, theirs }) => ours !== theirs);
  if (wrong.length === 0) return undefined;
  const flags = (side: 'ours' | 'theirs'): string => wrong.map((port) => `--${port.flag}=${port[side]}`).join(' ');
  const message = `${titleOf(server.workload)} has ${flags('theirs')}, but the controller has ${flags('ours')}.`;
  const installation = orElse(evidence.installation, undefined);
  const fix = installation
    ? setFlagsFix(evidence, installation, Object.fromEntries(wrong.map(({ flag, theirs }) => [flag, theirs])))
    : `Run the controller with ${flags('theirs')}.`;
  const targets = [...state().plan.ports.targets.values()];
  return (wrong.some(({ ours }) => targets.includes(ours)) ? fail : warn)('tunnel-port-wrong', message, fix);
}

function httpOnLoopback(evidence: Evidence): Found {
  const server = tunnelServerOf(evidence);
  if (!server?.insecureOnLoopback) return undefined;
  const targets = [...evidence.state().plan.ports.targets];
  const http = targets.filter(([, target]) => target === evidence.settings.insecurePort).map(([port]) => port);
  if (http.length === 0) return undefined;
  const message =
    `${titleOf(server.workload)} needs --insecure-bind-address for the HTTP ports ${listed(http)}. ` +
    'Put a firewall in front of it: that port asks for no credentials.';
  const fix = listenOnPodAddress(evidence, server, 'insecure-bind-address');
  return about(objectOf(server.workload), fail('tunnel-server-loopback', message, fix));
}

function outOfSync(evidence: Evidence): Found {
  const { plan, snapshot } = evidence.state();
  const { added, changed, removed } = plan.ports;
  if (!plan.ports.ports) return undefined;
  const current = snapshot.service?.ports ?? [];
  const fix = patchService(evidence, [
    ...changed.flatMap((port) => editPort(current, port, port.targetPort)),
    ...removed.toReversed().flatMap((port) => editPort(current, port, undefined)),
    ...added.map((value) => ({ op: 'add', path: '/spec/ports/-', value })),
  ]);
  const differences = Object.entries({ missing: added, 'with the wrong target': changed, 'left over': removed })
    .filter(([, list]) => list.length > 0)
    .map(([how, list]) => `${how}: ${listed(list.map(({ port }) => port))}`);
  const message = `${serviceTitle(evidence)} has ports ${differences.join('; ')}.`;
  return (added.length + changed.length > 0 ? fail : warn)('ports-stale', message, fix);
}
