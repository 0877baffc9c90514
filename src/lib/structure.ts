// Limits on the structure of JSON and YAML. A file of modest size can hold enough values to fill the heap or the stack.
import { UserError } from './errors.ts';

/** Kubernetes' own objects are about ten levels deep. */
const MAX_DEPTH = 100;
/** As many as a full ConfigMap can have. */
const MAX_BREAKS = 1_100_000;

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new UserError(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
}

export function checkValueCount(count: number, maxValues: number): void {
  if (count <= maxValues) return;
  throw new UserError(`one object in it has more than the limit of ${maxValues} keys and values`);
}

/** A parser builds a string from one part for each of these, and each part takes far more room than its text. */
export function countBreaks(text: string): number {
  const pattern = /[\n\\]|''/g;
  let count = 0;
  while (pattern.test(text)) count++;
  return count;
}

export function checkBreakCount(count: number): void {
  if (count <= MAX_BREAKS) return;
  throw new UserError(`one object in it has more than the limit of ${MAX_BREAKS} lines and escapes`);
}
