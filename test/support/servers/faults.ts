// The faults that the proxy can inject.
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { Fault, LineFault } from './proxy.ts';

const JSON_TYPE = { 'Content-Type': 'application/json' };

export const statusObject = (code: number, fields: object = {}) => ({
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  message: `injected ${code}`,
  code,
  ...fields,
});

export const reply =
  (code: number, body: string, headers: Record<string, string> = {}): Fault =>
  ({ response }) =>
    response.writeHead(code, headers).end(body);

export const status = (code: number, headers: Record<string, string> = {}) =>
  reply(code, JSON.stringify(statusObject(code)), { ...JSON_TYPE, ...headers });

export const errorLine = (code: number) => `${JSON.stringify({ type: 'ERROR', object: statusObject(code) })}\n`;

export const errorInStream = (code: number) => reply(200, errorLine(code), JSON_TYPE);

export const notJson = reply(200, '<html>Please sign in</html>\n', { 'Content-Type': 'text/html' });

export const reset: Fault = ({ response }) => response.destroy();

/** Takes the request and says nothing, without closing. */
export const silence: Fault = () => {};

/** Each request waits this long, as in the queue of a busy server. One whose client has given up is dropped. */
export const latency =
  (ms: number): Fault =>
  async ({ call, forward }) => {
    await delay(ms);
    if (!call.closed) await forward();
  };

/** Each request is served at once, and its reply takes this long, as over a slow link. Watch events do too. */
export const slowReply =
  (ms: number): Fault =>
  ({ forwardLate }) =>
    forwardLate(ms);

/** Every `n`th request meets `fault`, and the others pass. */
export function oneIn(n: number, fault: Fault): Fault {
  let count = 0;
  return (exchange) => (++count % n === 0 ? fault(exchange) : exchange.forward());
}

/** The request commits, and then the connection breaks. */
export const lostReply: Fault = async ({ upstream, response }) => {
  await (await upstream()).toArray();
  response.destroy();
};

/** The real reply, cut in the middle. */
export const halfReply: Fault = async ({ upstream, response }) => {
  const real = await upstream();
  const body = Buffer.concat(await real.toArray());
  response.writeHead(real.statusCode as number, JSON_TYPE).write(body.subarray(0, body.length / 2), () => {
    response.destroy();
  });
};

/** Sends bytes with no line break until the client hangs up, or `limit` is reached. Returns how many it sent. */
export async function flood(response: ServerResponse, limit = 256 * 1024 * 1024) {
  const chunk = Buffer.alloc(64 * 1024, 'x');
  const closed = once(response, 'close');
  let sent = 0;
  for (; sent < limit && !response.destroyed; sent += chunk.length) {
    await Promise.race([closed, new Promise((resolve) => response.write(chunk, resolve))]);
  }
  response.destroy();
  return sent;
}

export const endlessLine: Fault = ({ response }) => flood(response.writeHead(200, JSON_TYPE));

/** Holds requests back until `open` is called. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const fault: Fault = ({ forward }) => opened.then(forward);
  return { fault, open };
}

export const dropLine: LineFault = () => {};
