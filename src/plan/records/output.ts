import type { Problem } from '../problems.ts';
import type { PlanSettings } from '../settings.ts';
import type { OutputFacts } from '../snapshot.ts';

/** The API server's limit on the sum of a ConfigMap's values. */
export const CONFIGMAP_LIMIT_BYTES = 1024 * 1024;

export interface OutputPlan {
  readonly action: 'none' | 'write' | 'blocked';
  /** The size of the ConfigMap with the planned records in it. */
  readonly bytes: number;
  readonly problems: readonly Problem[];
}

/** Whether the hosts text needs to be written to the ConfigMap, and whether it can be. */
export function planOutput(text: string, output: OutputFacts | undefined, settings: PlanSettings): OutputPlan {
  const subject = `${settings.namespace}/${settings.recordsConfigmap}`;
  const bytes = text.length + (output?.otherBytes ?? 0);
  const problems: Problem[] = [];
  if (bytes > CONFIGMAP_LIMIT_BYTES) {
    const cause = `ConfigMap ${subject} keeps its last records: the new ones would grow it to ${bytes} bytes, past the limit of 1 MiB.`;
    const fix = 'Move any other keys to another ConfigMap, or serve the records from --hosts-file, which has no limit.';
    problems.push({ reason: 'output_too_large', subject, cause, fix });
  }
  if (output?.immutable) {
    const cause = `ConfigMap ${subject} is immutable, so its records cannot change.`;
    const fix = 'Save any other keys that it has, and delete it. It is created again with the records alone.';
    problems.push({ reason: 'output_immutable', subject, cause, fix });
  }
  if (text === output?.text) return { action: 'none', bytes, problems };
  return { action: problems.length > 0 ? 'blocked' : 'write', bytes, problems };
}
