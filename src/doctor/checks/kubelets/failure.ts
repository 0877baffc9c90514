// A failed call to a kubelet, and the ways to read its reply.
import type { Reply } from '../../evidence/calls.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import type { ExaminedNode } from '../../evidence/nodes.ts';
import type { Cause } from '../causes.ts';
import type { Result } from '../check.ts';

export interface Failure {
  readonly evidence: Evidence;
  readonly earlier: readonly Result[];
  readonly node: ExaminedNode;
  readonly tunnelled: boolean;
  readonly reply: Reply;
  /** Whether some other call on each route reached its kubelet. */
  readonly works: Readonly<Record<'tunnel' | 'direct', boolean>>;
}

export type Explanation = readonly [cause: Cause, fix: string];

/** kube-apiserver has no code for a call that got no HTTP reply: all that comes back is the text of Go's error. */
export function errorText({ reply }: Failure): string {
  return reply.kind === 'error' ? reply.text : '';
}

/** Of the kubelet, or of the tunnel. kube-apiserver passes on the text only of a 400, 403 or 500. */
export function statusOf({ reply }: Failure): number | undefined {
  return reply.kind === 'status' ? reply.status : undefined;
}

export function isTimeout(failure: Failure): boolean {
  return failure.reply.kind === 'silence' || /timeout|timed out|no route to host|unreachable/.test(errorText(failure));
}

export function isUnreachable(failure: Failure): boolean {
  return isTimeout(failure) || errorText(failure).includes('connection refused');
}

/** The first failure of these checks that may bear on this node. One fault then has one cause and one fix. */
export function foundBy({ earlier, node }: Failure, checks: readonly string[], only?: Cause): Explanation | undefined {
  const found = checks
    .flatMap((check) => earlier.find(({ id }) => id === check)?.findings ?? [])
    .filter(({ status, cause }) => status === 'fail' && (only === undefined || cause === only))
    .find(({ subject = '' }) => !/^(node|address)\//.test(subject) || subject === `node/${node.name}`);
  return found?.cause && [found.cause, found.fix ?? ''];
}
