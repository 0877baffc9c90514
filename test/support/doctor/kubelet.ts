// Stands in for a kubelet's HTTPS port, or for the tunnel server in front of it.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { connect, createServer as createTcpServer, type Socket } from 'node:net';
import { WebSocketServer } from 'ws';
import { makeCertificate } from '../servers/certificates.ts';

const [DATA, ERROR] = [0, 1];

/** A status, a status with its text, or no reply at all. */
type Answer = number | [status: number, text: string] | 'nothing';

/** What a server sends in place of a TLS handshake. */
export const NO_HANDSHAKE = {
  /** A fatal alert 80, as from a Go server that has no certificate yet. */
  alert80: Buffer.of(21, 3, 3, 0, 2, 2, 80),
  plainHttp: Buffer.from('HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n'),
  closed: Buffer.alloc(0),
};

/** `forwardTo` gives the port on loopback that stands for a pod's port, or undefined where nothing listens there. */
export async function startKubelet(socket: string, forwardTo: (pod: string, port: number) => number | undefined) {
  const kubelet = {
    /** The Host header of each request for a log. */
    calls: [] as string[],
    /** A function gets the name that was dialled. */
    answer: 200 as Answer | ((host: string) => Answer),
    noHandshake: undefined as Buffer | undefined,
    /** What the container runtime says to each port-forward, in place of serving it. */
    runtimeFault: undefined as string | undefined,
    stop() {
      listener.close();
      for (const connection of connections) connection.destroy();
    },
  };
  const server = createServer(await makeCertificate('kubelet'), (request, response) => {
    kubelet.calls.push(request.headers.host);
    const { answer } = kubelet;
    const [status, text] = [typeof answer === 'function' ? answer(request.headers.host.split(':')[0]) : answer].flat();
    // A connection that is kept would outlive a change of DNS.
    if (status !== 'nothing') response.writeHead(status, { Connection: 'close' }).end(text);
  });
  const connections = new Set<Socket>();
  const listener = createTcpServer((connection) => {
    connections.add(connection.on('error', () => {}).on('close', () => connections.delete(connection)));
    const { noHandshake } = kubelet;
    if (noHandshake) connection.once('data', () => connection.end(noHandshake));
    else server.emit('connection', connection);
  });

  // The kubelet's port-forward over WebSocket: a channel's number starts each message, and the port each channel.
  const forwards = new WebSocketServer({ server, handleProtocols: () => 'v4.channel.k8s.io' });
  forwards.on('connection', (client, request) => {
    const { pathname, searchParams } = new URL(request.url, 'https://kubelet');
    const port = Number(searchParams.get('port'));
    const send = (channel: number, bytes: Buffer) => client.send(Buffer.concat([Buffer.of(channel), bytes]));
    for (const channel of [DATA, ERROR]) send(channel, Buffer.of(port & 0xff, port >> 8));
    const local = forwardTo(pathname.split('/')[3], port);
    client.on('error', () => {});
    if (kubelet.runtimeFault) return send(ERROR, Buffer.from(kubelet.runtimeFault));
    if (local === undefined)
      return send(ERROR, Buffer.from(`dial tcp4 127.0.0.1:${port}: connect: connection refused`));
    const pod = connect(local, '127.0.0.1').on('data', (bytes) => send(DATA, bytes));
    pod.on('error', () => {}).on('close', () => client.close());
    client.on('message', (message) => pod.write(message.subarray(1))).on('close', () => pod.destroy());
  });
  await once(listener.listen(socket), 'listening');
  return kubelet;
}
