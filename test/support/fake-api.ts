// Stands in for the transport and one collection of the API, for tests of timing on a fake clock.
// Each kind of fault here also has a test on the real server.
import { addAbortListener, setMaxListeners } from 'node:events';
import { PassThrough } from 'node:stream';
import { KubeClient } from '../../src/kube/client.ts';
import { ApiError, ConnectionError } from '../../src/kube/errors.ts';
import { DEFAULT_DEADLINE_MS } from '../../src/kube/http/transport.ts';
import { DeadlineError, sleep, withDeadline } from '../../src/lib/time.ts';

/** `serve` does what the server does with no fault. Both return a reply's body, as an object or a stream. */
type Fault = (call, serve: () => unknown) => unknown;

export const refuse =
  (code: number, retryAfterSeconds?: number): Fault =>
  ({ access }) => {
    const reason = code === 404 ? 'NotFound' : undefined;
    throw new ApiError(access, code, { reason }, retryAfterSeconds);
  };
export const hang: Fault = () => new Promise(() => {});
export const answer =
  (text: string): Fault =>
  () =>
    new PassThrough().end(text);
export const serveAfter =
  (ms: number): Fault =>
  (_, serve) =>
    sleep(ms).then(serve);
export const replyAfter =
  (ms: number): Fault =>
  async (_, serve) => {
    const reply = await serve();
    await sleep(ms);
    return reply;
  };
export const loseReply: Fault = async ({ access }, serve) => {
  await serve();
  throw new ConnectionError(access, new Error('socket hang up'));
};

export class FakeApi {
  /** As the proxy names them, except that a list of metadata is a "check" and a list by name a "read". */
  calls = [];
  pageSize = Number.POSITIVE_INFINITY;
  client = new KubeClient({ exchange: (request, read) => this.#exchange(request, read) });
  /** Every change, as a watch event. The version of each is its position plus two. */
  #log = [];
  #watches = new Set<PassThrough>();
  #faults = new Set<{ verbs: string[]; fault: Fault; times: number }>();

  /** `verbs` is separated by spaces. Returns the function that ends the fault. */
  inject(verbs: string, fault: Fault, times = Number.POSITIVE_INFINITY) {
    const rule = { verbs: verbs.split(' '), fault, times };
    this.#faults.add(rule);
    return () => this.#faults.delete(rule);
  }

  callsOf = (verb: string) => this.calls.filter((call) => call.verb === verb);
  get = (name: string) => this.objects().find(({ metadata }) => metadata.name === name);
  version = () => String(this.#log.length + 1);

  objects(version = this.version()) {
    const latest = new Map(this.#log.slice(0, version - 1).map((event) => [event.object.metadata.name, event]));
    return [...latest.values()].filter(({ type }) => type !== 'DELETED').map(({ object }) => object);
  }

  /** With `lost`, open watches do not get it. */
  put(name: string, fields = {}, { type = 'MODIFIED', lost = false } = {}) {
    const managedFields = [{ time: new Date().toISOString() }];
    const resourceVersion = String(this.#log.length + 2);
    const event = {
      type,
      object: { ...fields, metadata: { ...fields.metadata, name, resourceVersion, managedFields } },
    };
    this.#log.push(event);
    if (!lost) this.sendToWatches(event);
    return event.object;
  }

  delete = (name: string, options = {}) => this.put(name, {}, { ...options, type: 'DELETED' });

  restore(version: string) {
    this.#log.length = version - 1;
  }

  sendToWatches(event: object) {
    for (const watch of this.#watches) watch.write(`${JSON.stringify(event)}\n`);
  }

  endWatches() {
    for (const watch of this.#watches) watch.end();
    this.#watches.clear();
  }

  /** Open watches get nothing more, not even their end. */
  silenceWatches() {
    this.#watches.clear();
  }

  async #exchange(request, read) {
    const exchange = async (signal, restart) => {
      setMaxListeners(0, signal);
      const call = { ...request, signal, verb: verbOf(request), at: performance.now() };
      this.calls.push(call);
      await sleep(5);
      const rule = [...this.#faults].find(({ verbs, times }) => times > 0 && verbs.includes(call.verb));
      if (rule) rule.times--;
      const serve = () => this.#serve(call);
      const reply = await (rule ? rule.fault(call, serve) : serve());
      signal.throwIfAborted();
      const body = reply instanceof PassThrough ? reply : new PassThrough().end(JSON.stringify(reply));
      addAbortListener(signal, () => body.destroy());
      return read(body, restart);
    };
    return await withDeadline(request.deadlineMs ?? DEFAULT_DEADLINE_MS, request.signal, exchange).catch((error) => {
      throw error instanceof DeadlineError ? new ConnectionError(request.access, error) : error;
    });
  }

  #serve(call) {
    const { verb, access, body } = call;
    const { kind } = access.resource;
    if (verb === 'watch') return this.#watch(call);
    if (verb === 'probe' && call.query.resourceVersion > Number(this.version()))
      throw new ApiError(access, 504, { message: 'Timeout: Too large resource version' });
    if (access.verb === 'list') return { kind: `${kind}List`, ...this.#page(call) };
    const name = access.name ?? body.metadata.name;
    const stored = this.get(name);
    if (verb !== 'create' && !stored) return refuse(404)(call);
    if (verb === 'get') return { ...stored, kind };
    if (verb !== 'patch' && body.metadata.resourceVersion !== stored?.metadata.resourceVersion)
      return refuse(409)(call);
    return this.put(name, { ...body, kind });
  }

  #page({ query }) {
    const [resourceVersion = this.version(), from = 0] = query.continue?.split('-') ?? [];
    const name = query.fieldSelector?.replace('metadata.name=', '');
    const all = this.objects(resourceVersion).filter(({ metadata }) => !name || metadata.name === name);
    const to = Number(from) + Math.min(query.limit, this.pageSize);
    const metadata = { resourceVersion, continue: to < all.length ? `${resourceVersion}-${to}` : undefined };
    return { metadata, items: all.slice(from, to) };
  }

  #watch({ query, signal }) {
    const watch = new PassThrough();
    for (const event of this.#log.slice(query.resourceVersion - 1)) watch.write(`${JSON.stringify(event)}\n`);
    this.#watches.add(watch);
    addAbortListener(signal, () => this.#watches.delete(watch));
    setTimeout(() => this.#watches.delete(watch) && watch.end(), query.timeoutSeconds * 1000);
    return watch;
  }
}

function verbOf({ access, query, accept }) {
  if (access.verb !== 'list') return access.verb;
  if (query.limit === '1') return 'probe';
  if (accept) return 'check';
  return query.fieldSelector ? 'read' : 'list';
}
