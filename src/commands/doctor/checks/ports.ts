import type { V1ServicePort } from '@kubernetes/client-node';
import { syncsPorts } from '../../../plan/settings.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { type Check, type Finding, fail, listed, warn } from './check.ts';
import { jsonPatch } from './fixes.ts';

export const ports: Check = {
  id: 'ports',
  skipReason({ settings, state }): string | undefined {
    if (settings.profile === 'raven') return "Raven's gateway controller owns the ports.";
    if (!syncsPorts(settings)) return 'The controller leaves the ports alone: --sync-ports is false.';
    return state().snapshot.service ? undefined : 'There is no tunnel Service.';
  },
  probes: [outOfSync, ({ state }) => state().plan.ports.problems.map(({ cause, fix }) => fail(cause, fix))],
  passed({ state }): string {
    const wanted = [...state().plan.ports.targets.keys()].map(String);
    return wanted.length > 0
      ? `The Service has every configured port: ${listed(wanted)}.`
      : 'No extra port is configured.';
  },
};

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
