import { Duplex, PassThrough, Writable } from 'node:stream';
import type { KubeConfig } from '@kubernetes/client-node';
import { PortForward } from '@kubernetes/client-node/dist/portforward.js';
import { messageOf } from '../../lib/errors.ts';
import { DeadlineError, withDeadline } from '../../lib/time.ts';
import { DEADLINE_MS } from './reader.ts';

interface Socket {
  once(event: 'close', listener: () => void): void;
  terminate(): void;
}

/** The port-forward failed, which says nothing about the program in the pod. The message names the cause. */
export class ForwardError extends Error {}

/** A WebSocket that is refused tells no more than its status. */
const REFUSALS: Readonly<Record<string, string>> = {
  400: 'the tunnel refuses it, as Raven 0.4.0 to 0.4.4 does with every port-forward',
  403: 'you lack the right to get pods/portforward',
  500: 'kube-apiserver cannot reach the kubelet of its node',
};

/** A TCP connection to a pod's port, by way of kube-apiserver and the kubelet. */
export async function portForward(config: KubeConfig, namespace: string, pod: string, port: number): Promise<Duplex> {
  const toPod = new PassThrough();
  const connection = new Duplex({ read: () => undefined, write: (chunk: Buffer, _, done) => toPod.write(chunk, done) });
  // Whoever reads the connection learns of its errors there.
  connection.on('error', () => undefined);
  const replies = sink((chunk) => connection.push(chunk));
  const errors = sink((chunk) => connection.destroy(runtimeError(chunk.toString())));

  const opening = new PortForward(config).portForward(namespace, pod, [port], replies, errors, toPod);
  const socket = (await withDeadline(DEADLINE_MS, undefined, () => opening).catch((error: unknown) => {
    throw new ForwardError(whyNotOpened(error));
  })) as Socket;
  socket.once('close', () => connection.push(null));
  return connection.once('close', () => socket.terminate());
}

function whyNotOpened(error: unknown): string {
  if (error instanceof DeadlineError) {
    return `kube-apiserver did not reach the kubelet of its node within ${DEADLINE_MS / 1000} s`;
  }
  // The library rejects with the WebSocket's event.
  const message = messageOf((error as { error?: unknown }).error ?? error);
  return REFUSALS[/response: (\d+)$/.exec(message)?.[1] ?? ''] ?? message;
}

/** Only a refusal comes from the pod. Anything else is the container runtime's own fault, such as a missing socat. */
function runtimeError(text: string): Error {
  if (!/connection refused/i.test(text)) return new ForwardError(text);
  // The rest of the text is ids and paths.
  return Object.assign(new Error(/dial tcp.*?refused/.exec(text)?.[0] ?? 'connection refused'), {
    code: 'ECONNREFUSED',
  });
}

/** Each channel opens with an empty chunk. */
function sink(take: (chunk: Buffer) => void): Writable {
  return new Writable({
    write(chunk: Buffer, _, done): void {
      if (chunk.length > 0) take(chunk);
      done();
    },
  });
}
