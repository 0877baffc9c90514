// What came of the queries to DNS servers, and of the calls to kubelets.

import type { DnsServer } from '../../../topology/dns-servers.ts';
import type { ExaminedNode } from './nodes.ts';

export interface DnsAddress {
  readonly host: string;
  readonly port: number;
}

export interface Answer {
  /** Such as `NOERROR` or `NXDOMAIN`. */
  readonly rcode: string;
  readonly addresses: readonly string[];
}

/** What one replica, or one --dns-server, said. */
export interface DnsReplies {
  readonly target: string;
  /** Both undefined for a --dns-server. */
  readonly server?: DnsServer;
  readonly pod?: string;
  readonly asked: readonly string[];
  readonly answers: ReadonlyMap<string, Answer>;
  /** Why answers are missing. A port-forward that fails says nothing about the replica. */
  readonly error?: { readonly kind: 'port-forward' | 'refused' | 'other'; readonly message: string };
}

export type CallResult =
  | { readonly kind: 'answered' }
  | { readonly kind: 'timeout'; readonly seconds: number }
  | { readonly kind: 'error'; readonly status: number; readonly text: string }
  | { readonly kind: 'not-called'; readonly why: string };

export interface KubeletCall {
  readonly node: ExaminedNode;
  /** By a pod's log, as `kubectl logs` does, or where the node has no pod, by the node's proxy. */
  readonly by: 'log' | 'proxy';
  readonly result: CallResult;
}

export function refusesCertificate({ result }: KubeletCall): boolean {
  return result.kind === 'error' && result.text.includes('x509: ');
}
