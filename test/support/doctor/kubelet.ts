// Stands in for a kubelet's HTTPS port, or for the tunnel server in front of it.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { WebSocketServer } from 'ws';
import { makeCertificate } from '../certificates.ts';

const [DATA, ERROR] = [0, 1];

/** `forwardTo` gives the port on loopback that stands for a pod's port, or undefined where nothing listens there. */
export async function startKubelet(socket: string, forwardTo: (pod: string, port: number) => number | undefined) {
  const kubelet = {
    /** The Host header of each request for a log. */
    calls: [] as string[],
    /** The status that it answers with. */
    answer: 200 as number | 'nothing',
    /** What the container runtime says to each port-forward, in place of serving it. */
    runtimeFault: undefined as string | undefined,
    stop: () => server.close().closeAllConnections(),
  };
  const server = createServer(await makeCertificate('kubelet'), (request, response) => {
    kubelet.calls.push(request.headers.host);
    // A connection that is kept would outlive a change of DNS.
    if (kubelet.answer !== 'nothing') response.writeHead(kubelet.answer, { Connection: 'close' }).end();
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
  await once(server.listen(socket), 'listening');
  return kubelet;
}
