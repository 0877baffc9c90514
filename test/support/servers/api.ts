// The tests' own client for the API server. It shares no code with the product, and so none of its faults.
import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';

export type Api = ReturnType<typeof createApi>;

export function createApi(server: string, ca: string, token: string) {
  const agent = new Agent({ ca, keepAlive: true });

  async function open(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { Authorization: `Bearer ${token}`, 'Content-Type': type, 'User-Agent': 'rig' };
    const sent = request(server + path, { method, agent, headers }).end(body && JSON.stringify(body));
    const [response] = await once(sent, 'response');
    sent.on('error', () => {});
    return response;
  }

  async function call(method: string, path: string, body?: object) {
    const response = await open(method, path, body);
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode === 404 && (method === 'GET' || method === 'DELETE')) return undefined;
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${text.slice(0, 500)}`);
    return response.headers['content-type']?.includes('json') ? JSON.parse(text) : text;
  }

  return {
    /** Undefined where there is no such object. */
    get: (path: string) => call('GET', path),
    post: (path: string, body: object) => call('POST', path, body),
    put: (path: string, body: object) => call('PUT', path, body),
    patch: (path: string, body: object) => call('PATCH', path, body),
    delete: (path: string) => call('DELETE', path),
    /** Follows a collection from now on. `path` has a query already. Returns the function that stops it. */
    async watch(path: string, onEvent: (event) => void) {
      const { metadata } = await call('GET', `${path}&limit=1`);
      const response = await open('GET', `${path}&watch=true&resourceVersion=${metadata.resourceVersion}`);
      createInterface({ input: response })
        .on('line', (line) => onEvent(JSON.parse(line)))
        .on('error', () => {});
      return () => response.destroy();
    },
    close: () => agent.destroy(),
  };
}
