import { once } from 'node:events';
import { connect, createServer, type ListenOptions, type NetConnectOpts } from 'node:net';
import { pipeline } from 'node:stream';

/** Passes each connection on. Unix sockets cross the border of a network namespace, which TCP cannot. */
export async function relay(from: ListenOptions, to: () => NetConnectOpts) {
  const server = createServer({ noDelay: true }, (socket) => pipeline(socket, connect(to()), socket, () => {}));
  await once(server.listen(from), 'listening');
  return server.unref();
}
