// What came of the queries to DNS servers, and of the calls to kubelets.

import { isIPv4 } from 'node:net';
import type { DnsServer } from '../../inspect/coredns/dns-servers.ts';
import { sameAddresses } from '../../lib/addresses.ts';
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

/** A server may have IPv6 turned off. Calls then go to the IPv4 address. */
export function isAsPlanned({ addresses }: Answer, planned: readonly string[] = []): boolean {
  return (
    sameAddresses(addresses, planned) || (addresses.length > 0 && sameAddresses(addresses, planned.filter(isIPv4)))
  );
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

/** Go gives up on a silent nameserver, or a TLS handshake, after 10 s, and only then says which it was. */
export const KUBELET_DEADLINE_MS = 12_000;

/** Go's error for a call that got no HTTP reply. Before Kubernetes 1.19 the URL has no quotes. */
const GO_ERROR = /^Get "?https:\/\/\[?([^/\]]+?)\]?:\d+\/\S*: (?:dial tcp: )?(.*)/s;
/** Only a kubelet knows the state of a container. A tunnel answers 400 too, with other words. */
const CONTAINER_STATE = /^container "[^"]*" in pod "[^"]*" is /;

/** What came back in place of a log. Its text is untrusted. */
export type Reply =
  | { readonly kind: 'silence' }
  | { readonly kind: 'error'; readonly host: string; readonly text: string }
  | { readonly kind: 'status'; readonly status: number; readonly text: string };

export type CallResult =
  | { readonly kind: 'reached' | 'no-pod' }
  | { readonly kind: 'failed'; readonly reply: Reply }
  | { readonly kind: 'not-called'; readonly why: string };

export interface KubeletCall {
  readonly node: ExaminedNode;
  readonly result: CallResult;
}

/** For an error status that kube-apiserver has passed on, or made of its own failure to call. */
export function resultOfReply(status: number, text: string): CallResult {
  if (status === 400 && CONTAINER_STATE.test(text)) return { kind: 'reached' };
  const [, host, error] = (status === 500 && GO_ERROR.exec(text)) || [];
  const reply: Reply = host && error ? { kind: 'error', host, text: error } : { kind: 'status', status, text };
  return { kind: 'failed', reply };
}

export function refusesCertificate(reply: Reply): boolean {
  return reply.kind === 'error' && reply.text.includes('x509: ');
}

/** TLS alert 80, which a Go server sends while it has no certificate. */
export function lacksCertificate(reply: Reply): boolean {
  return reply.kind === 'error' && reply.text.includes('remote error: tls: internal error');
}
