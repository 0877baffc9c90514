// Asks one kube-apiserver how it is. No load balancer is in between, and no credentials are needed.
import { get } from 'node:https';
import type { TLSSocket } from 'node:tls';
import type { V1Pod } from '@kubernetes/client-node';
import { flagValue } from '../../../inspect/pods/command-line.ts';
import { canonicalAddress, parsePort } from '../../../lib/addresses.ts';
import { codeOf } from '../../../lib/errors.ts';
import { containerOf } from '../manifest/wiring.ts';

const DEFAULT_PORT = 6443;
const TIMEOUT_MS = 5_000;
/** For this name kube-apiserver shows a certificate that it makes anew at each start. */
const LOOPBACK_NAME = 'apiserver-loopback-client';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export interface Reply {
  /** The HTTP status of /readyz. */
  readonly status: number;
  /** Differs for each run of kube-apiserver. */
  readonly instance: string;
}

/** Not --advertise-address, which may be a load balancer's. With no --bind-address it listens on loopback too. */
export function endpointOf(pod: V1Pod): Endpoint {
  const flag = (name: string): string => flagValue(containerOf(pod), name) ?? '';
  return {
    host: canonicalAddress(flag('bind-address')) ?? '127.0.0.1',
    port: parsePort(flag('secure-port')) ?? DEFAULT_PORT,
  };
}

/** For this host's own. `closed` means that nothing listens, while a server that is `silent` may only be busy. */
export function probe(endpoint: Endpoint): Promise<Reply | 'closed' | 'silent'> {
  // This fails before any packet is sent where the address is another host's, as in a copy of a manifest.
  return probeRemote(endpoint, endpoint.host);
}

export function probeRemote({ host, port }: Endpoint, localAddress?: string): ReturnType<typeof probe> {
  const options = {
    host,
    port,
    path: '/readyz',
    localAddress,
    servername: LOOPBACK_NAME,
    // No CA signs that certificate. Nothing secret is sent, and only the status is read.
    rejectUnauthorized: false,
    agent: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  return new Promise((resolve) => {
    const request = get(options, ({ socket, statusCode = 0 }) => {
      resolve({ status: statusCode, instance: (socket as TLSSocket).getPeerCertificate().fingerprint256 });
      request.destroy();
    });
    request.on('error', (error) => {
      resolve(['ECONNREFUSED', 'EADDRNOTAVAIL'].includes(codeOf(error) ?? '') ? 'closed' : 'silent');
    });
  });
}
