// A failed call to a kubelet, and the ways to read its reply.
import type { Reply } from '../../evidence/calls.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import type { ExaminedNode } from '../../evidence/nodes.ts';
import type { Cause } from '../causes.ts';
import type { Finding, Result } from '../check.ts';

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

export function timedOut(failure: Failure): boolean {
  return failure.reply.kind === 'silence' || /timeout|timed out|no route to host|unreachable/.test(errorText(failure));
}

export function isUnreachable(failure: Failure): boolean {
  return timedOut(failure) || errorText(failure).includes('connection refused');
}

/** An earlier check's failure with one of these causes, the first that fits. One fault then has one cause and one fix. */
export function foundEarlier({ earlier }: Failure, ...causes: Cause[]): Explanation | undefined {
  // A pod of the controller that is down breaks no call, unless a check of DNS misses it too.
  const findings = earlier.flatMap((result) => (result.id === 'controller' ? [] : result.findings));
  return explanationIn(causes.flatMap((wanted) => findings.filter(({ cause }) => cause === wanted)));
}

/** What is wrong with the node's own name or addresses. With that, no reply says anything more. */
export function foundInNode({ earlier, node }: Failure): Explanation | undefined {
  return explanationIn(
    earlier.flatMap(({ findings }) => findings).filter(({ subject }) => subject === `node/${node.name}`),
  );
}

function explanationIn(findings: readonly Finding[]): Explanation | undefined {
  const { cause, fix = '' } = findings.find(({ status }) => status === 'fail') ?? {};
  return cause && [cause, fix];
}
