import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import { PRODUCT } from '../lib/product.ts';
import { retry } from './backoff.ts';
import { parseObject, readLines, readText } from './body.ts';
import { Credentials } from './credentials.ts';
import { type Access, ApiError, hasStatus, MalformedReplyError } from './errors.ts';
import type { KubeconfigChoice } from './kubeconfig.ts';
import { type KubeObject, type ObjectRef, pathOf, type Resource, type Scope } from './resources.ts';
import { type CallOptions, type Request, type RequestObserver, Transport } from './transport.ts';

/** Small pages keep memory flat: each is cut down and dropped before the next is read. */
const PAGE_SIZE = 50;
const METADATA_PAGE_SIZE = 250;
const METADATA_LIST = 'PartialObjectMetadataList';
const ACCEPT_METADATA = `application/json;as=${METADATA_LIST};g=meta.k8s.io;v=v1, application/json`;
const PAGE_DEADLINE_MS = 30_000;
const PAGE_ATTEMPTS = 3;
/** The server ends each watch after 30 to 60 s. One that outlives that is dead: bookmarks are not a heartbeat. */
const WATCH_MIN_SECONDS = 30;
const WATCH_GRACE_SECONDS = 3;
const WATCH_EVENT_TYPES: readonly unknown[] = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'];

export type { CallOptions };

interface Page<T> {
  /** Null in an empty list of metadata. */
  items?: T[] | null;
  metadata?: { continue?: string; resourceVersion?: string };
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

export interface WatchOptions<T> {
  readonly since: string;
  readonly signal: AbortSignal;
  readonly onOpen: () => void;
  readonly onEvent: (event: WatchEvent<T>) => void;
}

/** Loads the kubeconfig, and makes no request yet. */
export function connect(choice: KubeconfigChoice, observe?: RequestObserver): KubeClient {
  return new KubeClient(new Transport(new Credentials(choice), observe));
}

/** The verbs of the Kubernetes API, for any resource. Retrying a call that fails is up to the caller. */
export class KubeClient {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  get kubeconfig(): KubeConfig {
    return this.#transport.credentials.config;
  }

  /** A GET with any reply, such as a pod's log. `suffix` follows the path of the object or its subresource. */
  getText(access: Access, query: Request['query'], call?: CallOptions & { suffix?: string }): Promise<string> {
    const { resource, namespace, name, subresource } = access;
    const path = `${pathOf(resource, namespace, name)}${subresource ? `/${subresource}` : ''}${call?.suffix ?? ''}`;
    return this.#transport.exchange({ ...call, access, method: 'GET', path, query }, (body) => readText(body, access));
  }

  /** Returns undefined where the object does not exist. */
  async get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, call?: CallOptions): Promise<T | undefined> {
    try {
      return await this.#object<T>({ ...call, ...target('get', resource, ref), method: 'GET' });
    } catch (error) {
      // A bare 404 is a proxy's, and says nothing about the object.
      if (hasStatus(error, 404) && error.reason === 'NotFound') return undefined;
      throw error;
    }
  }

  /** Lists consistently, page by page, and returns the version of the list. Only then has `visit` seen all. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    scope: Scope,
    visit: (object: T) => void,
    { metadataOnly, ...call }: CallOptions & { metadataOnly?: boolean } = {},
  ): Promise<string> {
    const request = { deadlineMs: PAGE_DEADLINE_MS, ...call, ...collection('list', resource, scope) };
    const [accept, limit] = metadataOnly ? [ACCEPT_METADATA, METADATA_PAGE_SIZE] : [undefined, PAGE_SIZE];
    for (let next: string | undefined; ; ) {
      const query = { ...request.query, limit: String(limit), continue: next };
      // Under throttling, a long list would never finish if one refused page sent it back to the start.
      const policy = { attempts: next ? PAGE_ATTEMPTS : 1, signal: call.signal };
      const page: Page<T> = await retry(() => this.#object({ ...request, accept, query }), policy);
      const items = page.items === null ? [] : page.items;
      // Taken for an empty list, any other object would delete everything.
      if (!Array.isArray(items)) throw new MalformedReplyError(request.access, 'the reply is not a list');
      for (const object of items) visit(object);
      next = page.metadata?.continue;
      if (!next) return page.metadata?.resourceVersion ?? '';
    }
  }

  /** Follows changes until the server ends the watch. */
  async watch<T extends KubeObject>(resource: Resource<T>, scope: Scope, options: WatchOptions<T>): Promise<void> {
    const { access, query, ...request } = collection('watch', resource, scope);
    const seconds = Math.floor(WATCH_MIN_SECONDS * (1 + Math.random()));
    const watching = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(seconds) };
    await this.#transport.exchange(
      {
        ...request,
        access,
        query: { ...query, ...watching, resourceVersion: options.since },
        signal: options.signal,
        deadlineMs: (seconds + WATCH_GRACE_SECONDS) * 1000,
      },
      (body) => {
        options.onOpen();
        return readLines(body, access, (line) => {
          options.signal.throwIfAborted();
          options.onEvent(parseWatchEvent<T>(line, access));
        });
      },
    );
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T, call?: CallOptions): Promise<T> {
    const request = target('create', resource, { namespace: object.metadata?.namespace });
    return this.#write({ ...call, ...request, method: 'POST', body: withKind(resource, object) });
  }

  /** The object's `resourceVersion` is the precondition. */
  update<T extends KubeObject>(resource: Resource<T>, object: T, call?: CallOptions): Promise<T> {
    const request = target('update', resource, { namespace: object.metadata?.namespace, name: object.metadata?.name });
    return this.#write({ ...call, ...request, method: 'PUT', body: withKind(resource, object) });
  }

  /** A JSON merge patch. Where it carries `metadata.resourceVersion`, that is the precondition. */
  patch<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, body: object, call?: CallOptions): Promise<T> {
    const contentType = `application/${resource.hasNoLists ? 'strategic-' : ''}merge-patch+json`;
    return this.#write({ ...call, ...target('patch', resource, ref), method: 'PATCH', body, contentType });
  }

  #write<T extends KubeObject>(request: Request): Promise<T> {
    return this.#object({ ...request, query: { fieldManager: PRODUCT } });
  }

  async #object<T extends KubeObject>(request: Request): Promise<T> {
    const text = await this.#transport.exchange(request, (body) => readText(body, request.access));
    const object = parseObject(text, request.access) as T & { kind?: string };
    const { kind } = request.access.resource;
    if (![kind, `${kind}List`, METADATA_LIST].includes(object.kind ?? '')) {
      throw new MalformedReplyError(request.access, `the reply is not a ${kind}`);
    }
    return object;
  }
}

function target(verb: string, resource: Resource<KubeObject>, scope: Scope): Pick<Request, 'access' | 'path'> {
  const { namespace, name } = scope;
  return { access: { verb, resource, namespace, name }, path: pathOf(resource, namespace, name) };
}

/** A name goes in as a field selector, which lets RBAC confine a list or a watch to that one object. */
function collection(verb: string, resource: Resource<KubeObject>, scope: Scope): Request {
  return {
    access: target(verb, resource, scope).access,
    method: 'GET',
    path: pathOf(resource, scope.namespace),
    query: { fieldSelector: scope.name && `metadata.name=${scope.name}`, labelSelector: scope.labelSelector },
  };
}

function withKind({ apiVersion, kind }: Resource<KubeObject>, object: KubeObject): object {
  return { apiVersion, kind, ...object };
}

function parseWatchEvent<T extends KubeObject>(line: string, access: Access): WatchEvent<T> {
  const event: { type?: unknown; object?: KubeObject } = parseObject(line, access);
  if (event.type === 'ERROR') {
    const status: V1Status = event.object ?? {};
    throw new ApiError(access, status.code ?? 500, status);
  }
  if (!WATCH_EVENT_TYPES.includes(event.type) || !event.object?.metadata?.resourceVersion) {
    throw new MalformedReplyError(access, 'a line is not a watch event');
  }
  return event as WatchEvent<T>;
}
