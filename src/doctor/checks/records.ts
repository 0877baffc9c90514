import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { truncate } from '../../lib/text.ts';
import { CONFIGMAP_LIMIT_BYTES } from '../../plan/records/output.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { namesOf } from '../evidence/nodes.ts';
import { kubectl, restartController } from '../fixes/fixes.ts';
import { type Check, count, type Finding, fail, listed, warn } from './check.ts';

const NEAR_LIMIT = 0.8;

export const records: Check = {
  id: 'records',
  subject: ({ settings }) => `configmap/${settings.recordsConfigmap}`,
  probes: [nearLimit, immutable, missingOrStale],
  passed(evidence): string {
    const { followed, plan } = evidence.state();
    const planned = plan.records.records;
    if (!followed) return `${title(evidence)} holds ${count(planned.size, 'name')}, as planned.`;
    const addresses = planned.get(followed.name)?.join(', ') ?? 'no address';
    return `${title(evidence)} gives ${followed.name} ${addresses}, as planned.`;
  },
};

function nearLimit(evidence: Evidence): Finding | undefined {
  const { plan, snapshot } = evidence.state();
  const share = plan.output.bytes / CONFIGMAP_LIMIT_BYTES;
  if (share < NEAR_LIMIT) return undefined;
  const fix = snapshot.output?.otherBytes
    ? `Move every key but ${evidence.settings.recordsKey} to another ConfigMap.`
    : "Serve the records from --hosts-file, as the chart's own DNS does: it has no limit.";
  return share > 1
    ? fail(
        `${title(evidence)} is no longer written: it would take ${plan.output.bytes} bytes, past the limit of 1 MiB.`,
        fix,
      )
    : warn(`${title(evidence)} is at ${Math.floor(share * 100)}% of its limit of 1 MiB.`, fix);
}

function immutable(evidence: Evidence): Finding | undefined {
  const { output } = evidence.state().snapshot;
  if (!output?.immutable) return undefined;
  const { namespace, recordsConfigmap } = evidence.settings;
  const remove = kubectl(evidence, namespace, 'delete', `configmap/${recordsConfigmap}`);
  return fail(
    `${title(evidence)} is immutable, so its records cannot follow the nodes.`,
    output.otherBytes > 0 ? `Copy its other keys to another ConfigMap, then run: ${remove}` : remove,
  );
}

function missingOrStale(evidence: Evidence): Finding | undefined {
  const { snapshot, staleNames, nodes, allNodes } = evidence.state();
  if (snapshot.output?.text === undefined) {
    const fault = snapshot.output ? `has no key ${evidence.settings.recordsKey}` : 'does not exist';
    return fail(`${title(evidence)} ${fault}.`, restartController(evidence));
  }
  const chosen = new Set(nodes.flatMap(namesOf));
  const names = nodes === allNodes ? staleNames : staleNames.filter((name) => chosen.has(name));
  if (names.length === 0) return undefined;
  const shown = listed(names.map((name) => truncate(name, MAX_NAME_LENGTH)));
  return fail(`${title(evidence)} differs from the plan for ${shown}.`, restartController(evidence));
}

function title({ settings }: Evidence): string {
  return `ConfigMap ${settings.namespace}/${settings.recordsConfigmap}`;
}
