// Limits on the structure of JSON and YAML. A file of modest size can hold enough values to fill the heap or the stack.
import { UserError } from './errors.ts';

/** Kubernetes' own objects are about ten levels deep. */
const MAX_DEPTH = 100;

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new UserError(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
}

export function checkValueCount(count: number, maxValues: number): void {
  if (count <= maxValues) return;
  throw new UserError(`one object in it has more than the limit of ${maxValues} keys and values`);
}
