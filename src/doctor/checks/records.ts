import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { truncate } from '../../lib/text.ts';
import { CONFIGMAP_LIMIT_BYTES } from '../../plan/records/output.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { namesOf } from '../evidence/nodes.ts';
import { kubectl, restartController } from '../fixes/fixes.ts';
import { type Check, count, type Found, fail, listed, type Result, warn } from './check.ts';

const NEAR_LIMIT = 0.8;

export const records: Check = {
  id: 'records',
  subject: ({ settings }) => `configmap/${settings.recordsConfigmap}`,
  probes: [nearLimit, immutable, missingOrStale],
  passed(evidence): string {
    const { followed, plan } = evidence.state();
    const planned = plan.records.records;
    if (!followed) return `${title(evidence)} holds ${count(planned.size, 'name')}, as planned.`;
    return `${title(evidence)} gives ${followed.name} ${planned.get(followed.name)?.join(', ') ?? 'no address'}.`;
  },
};

function nearLimit(evidence: Evidence): Found {
  const { plan, snapshot } = evidence.state();
  const share = plan.output.bytes / CONFIGMAP_LIMIT_BYTES;
  if (share < NEAR_LIMIT) return undefined;
  const message = `${title(evidence)} needs ${plan.output.bytes} bytes, ${Math.floor(share * 100)}% of the 1 MiB limit.`;
  const fix = snapshot.output?.otherBytes
    ? `Move every key but ${evidence.settings.recordsKey} to another ConfigMap.`
    : "Serve the records from --hosts-file, as the chart's own DNS does: it has no limit.";
  return (share > 1 ? fail : warn)('records-too-large', message, fix);
}

function immutable(evidence: Evidence, earlier: readonly Result[]): Found {
  const { output } = evidence.state().snapshot;
  if (!output?.immutable) return undefined;
  const { namespace, recordsConfigmap } = evidence.settings;
  const remove = kubectl(evidence, namespace, 'delete', `configmap/${recordsConfigmap}`);
  const fix = output.otherBytes > 0 ? `Copy its other keys to another ConfigMap, then run: ${remove}` : remove;
  return fail('records-immutable', `${title(evidence)} has "immutable: true".`, controllerFirst(earlier) ?? fix);
}

function missingOrStale(evidence: Evidence, earlier: readonly Result[]): Found {
  const { plan, snapshot, staleNames, nodes, allNodes } = evidence.state();
  const isBlocked = plan.output.action === 'blocked';
  const fix = isBlocked
    ? 'Fix the ConfigMap first: it cannot be written.'
    : (controllerFirst(earlier) ?? restartController(evidence));
  const stale = (how: string): Found => fail('records-stale', `${title(evidence)} ${how}.`, fix);
  if (!snapshot.output) return stale('does not exist');
  if (snapshot.output.text === undefined) return stale(`has no key ${evidence.settings.recordsKey}`);
  const chosen = new Set(nodes.flatMap(namesOf));
  const names = nodes === allNodes ? staleNames : staleNames.filter((name) => chosen.has(name));
  if (names.length === 0) return undefined;
  return stale(`differs from the plan for ${listed(names.map((name) => truncate(name, MAX_NAME_LENGTH)))}`);
}

function controllerFirst(earlier: readonly Result[]): string | undefined {
  const fails = earlier.find(({ id }) => id === 'controller')?.findings[0].status === 'fail';
  return fails ? 'Fix the controller first: only it writes the records.' : undefined;
}

function title({ settings }: Evidence): string {
  return `ConfigMap ${settings.namespace}/${settings.recordsConfigmap}`;
}
