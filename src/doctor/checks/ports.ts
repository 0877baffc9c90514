import type { V1ServicePort } from '@kubernetes/client-node';
import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { syncsPorts } from '../../plan/settings.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { jsonPatch } from '../fixes/fixes.ts';
import { listenOnPodAddress, setFlagsFix } from '../fixes/set-flags.ts';
import { about, type Check, type Finding, fail, listed, warn } from './check.ts';
import { serviceSubject, tunnelServerOf } from './shared.ts';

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
    ({ state }) => state().plan.ports.problems.map(({ cause, fix }) => fail(cause, fix)),
  ],
  passed({ state }): string {
    const wanted = [...state().plan.ports.targets.keys()].map(String);
    return wanted.length > 0
      ? `The Service has every configured port: ${listed(wanted)}.`
      : 'No extra port is configured.';
  },
};

/** The controller would undo a patch of the Service, so its own flags must change. */
function otherPorts(evidence: Evidence): Finding | undefined {
  const server = tunnelServerOf(evidence);
  if (!server) return undefined;
  const { settings, state } = evidence;
  const wrong = [
    { flag: 'secure-port', value: 'securePort', ours: settings.securePort, theirs: server.securePort },
    { flag: 'insecure-port', value: 'insecurePort', ours: settings.insecurePort, theirs: server.insecurePort },
  ].flatMap(({ theirs, ...port }) => (theirs === undefined || theirs === port.ours ? [] : [{ ...port, theirs }]));
  if (wrong.length === 0) return undefined;
  const flags = (side: 'ours' | 'theirs'): string => wrong.map((port) => `--${port.flag}=${port[side]}`).join(' ');
  const values = wrong.map(({ value }) => `controller.${value}`).join(' and ');
  const targets = [...state().plan.ports.targets.values()];
  const installation = orElse(evidence.installation, undefined);
  return (wrong.some(({ ours }) => targets.includes(ours)) ? fail : warn)(
    `${titleOf(server.workload)} has ${flags('theirs')}, but the controller sends extra ports to ${flags('ours')} (${values} in the chart).`,
    installation
      ? setFlagsFix(evidence, installation, Object.fromEntries(wrong.map(({ flag, theirs }) => [flag, theirs])))
      : `Run the controller with ${flags('theirs')}.`,
  );
}

function httpOnLoopback(evidence: Evidence): Finding | undefined {
  const server = tunnelServerOf(evidence);
  if (!server?.insecureOnLoopback) return undefined;
  const targets = [...evidence.state().plan.ports.targets];
  const http = targets.filter(([, target]) => target === evidence.settings.insecurePort).map(([port]) => String(port));
  if (http.length === 0) return undefined;
  const message =
    `${titleOf(server.workload)} serves HTTP only on loopback, so the Service cannot reach it for the configured ` +
    `ports: ${listed(http)}. It needs --insecure-bind-address, and a firewall: that port asks for no credentials.`;
  return about(objectOf(server.workload), fail(message, listenOnPodAddress(evidence, server, 'insecure-bind-address')));
}

function outOfSync(evidence: Evidence): Finding | undefined {
  const { plan, snapshot } = evidence.state();
  const { added, changed, removed } = plan.ports;
  if (!plan.ports.ports) return undefined;
  const { namespace, tunnelService } = evidence.settings;
  const current = snapshot.service?.ports ?? [];
  // The test keeps the patch from hitting another port, should the list have changed since.
  const edit = (port: V1ServicePort, operation: (path: string) => object): object[] => {
    const path = `/spec/ports/${current.findIndex(({ name }) => name === port.name)}`;
    return [{ op: 'test', path: `${path}/port`, value: port.port }, operation(path)];
  };
  const fix = jsonPatch(evidence, namespace, `service/${tunnelService}`, [
    ...changed.flatMap((port) =>
      edit(port, (path) => ({ op: 'add', path: `${path}/targetPort`, value: port.targetPort })),
    ),
    ...removed.toReversed().flatMap((port) => edit(port, (path) => ({ op: 'remove', path }))),
    ...added.map((value) => ({ op: 'add', path: '/spec/ports/-', value })),
  ]);
  const service = `Service ${namespace}/${tunnelService}`;
  if (added.length > 0) return fail(`${service} lacks configured ports: ${numbers(added)}.`, fix);
  if (changed.length > 0)
    return fail(`${service} sends configured ports to the wrong target: ${numbers(changed)}.`, fix);
  return warn(`${service} has ports that are no longer configured: ${numbers(removed)}.`, fix);
}

function numbers(list: readonly V1ServicePort[]): string {
  return listed(list.map(({ port }) => String(port)));
}
