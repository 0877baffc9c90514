// A TCP load balancer on loopback. Like a real one, it leaves open connections where they are.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

export async function startLoadBalancer(backend: string, port = 0) {
  const sockets = new Set<Socket>();
  let target = new URL(backend);
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    pipeline(socket, connect(Number(target.port), '127.0.0.1'), socket, () => sockets.delete(socket));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `${target.protocol}//127.0.0.1:${(server.address() as AddressInfo).port}`,
    sendNewConnectionsTo(url: string) {
      target = new URL(url);
    },
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
