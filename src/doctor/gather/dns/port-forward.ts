import { Duplex, PassThrough, Writable } from 'node:stream';
import type { KubeConfig } from '@kubernetes/client-node';
import { PortForward } from '@kubernetes/client-node/dist/portforward.js';
import { messageOf } from '../../../lib/errors.ts';
import { withDeadline } from '../../../lib/time.ts';
import { DEADLINE_MS } from '../reader.ts';

interface Socket {
  once(event: 'close', listener: () => void): void;
  terminate(): void;
}

/** The port-forward failed, which says nothing about the program in the pod. The message names the cause. */
export class ForwardError extends Error {}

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
    // The library rejects with the WebSocket's event, which holds the error.
    throw new ForwardError(messageOf((error as { error?: unknown }).error ?? error));
  })) as Socket;
  socket.once('close', () => connection.push(null));
  return connection.once('close', () => socket.terminate());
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
