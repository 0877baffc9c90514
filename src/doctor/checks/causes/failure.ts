// A failed call to a kubelet, and the shape of a row in the table of its causes.
import type { Reply } from '../../evidence/calls.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import type { ExaminedNode } from '../../evidence/nodes.ts';

export type Route = 'tunnel' | 'direct';

export interface Failure {
  readonly evidence: Evidence;
  readonly node: ExaminedNode;
  readonly site: string | undefined;
  readonly route: Route;
  readonly reply: Reply;
  /** Whether some other call on each route reached its kubelet. */
  readonly works: Readonly<Record<Route, boolean>>;
}

export interface Cause {
  readonly reply: (reply: Reply) => boolean;
  /** The default is either. */
  readonly route?: Route;
  /** What else the evidence must show. */
  readonly when?: (failure: Failure) => boolean;
  /** Completes "kube-apiserver cannot reach NODE: ". If the evidence fits two causes, it names both. */
  readonly says: (failure: Failure) => string;
  readonly fix: (failure: Failure) => string;
}

/** kube-apiserver has no code for a call that got no HTTP reply: all that comes back is the text of Go's error. */
export function goError(pattern: RegExp): Cause['reply'] {
  return (reply) => reply.kind === 'error' && pattern.test(reply.text);
}

/** The status of the kubelet, or of the tunnel. kube-apiserver passes on the text only of a 400, 403 or 500. */
export function httpStatus(status: number, pattern = /^/): Cause['reply'] {
  return (reply) => reply.kind === 'status' && reply.status === status && pattern.test(reply.text);
}

export const isRefused = goError(/connection refused/);

export function isTimeout(reply: Reply): boolean {
  return reply.kind === 'silence' || goError(/timeout|timed out|no route to host|unreachable/)(reply);
}

export function isUnreachable(reply: Reply): boolean {
  return isRefused(reply) || isTimeout(reply);
}

export function howUnreachable({ reply }: Failure): string {
  return isRefused(reply) ? 'the connection is refused' : 'timeout or no route';
}

/** What the first group of `pattern` finds in Go's error. */
export function partOf({ reply }: Failure, pattern: RegExp): string {
  return (reply.kind === 'error' && pattern.exec(reply.text)?.[1]) || '';
}

/** Those through the tunnel come first, since they are what users ask about. */
export function toFailures(evidence: Evidence): Failure[] {
  const { tunnel } = evidence.state();
  const routeOf = (node: ExaminedNode): Route => (tunnel.carries(node) ? 'tunnel' : 'direct');
  const calls = evidence
    .kubeletCalls()
    .toSorted((a, b) => Number(tunnel.carries(b.node)) - Number(tunnel.carries(a.node)));
  const working = new Set(calls.flatMap(({ node, result }) => (result.kind === 'reached' ? [routeOf(node)] : [])));
  const works = { tunnel: working.has('tunnel'), direct: working.has('direct') };
  return calls.flatMap(({ node, site, result }) =>
    result.kind === 'failed' ? [{ evidence, node, site, route: routeOf(node), reply: result.reply, works }] : [],
  );
}
