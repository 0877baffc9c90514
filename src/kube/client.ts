import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import { PRODUCT } from '../lib/product.ts';
import { now } from '../lib/time.ts';
import { Credentials } from './auth/credentials.ts';
import type { KubeconfigChoice } from './auth/kubeconfig.ts';
import { READ_ATTEMPTS, retry } from './backoff.ts';
import { type Access, ApiError, hasStatus, isServerFault, MalformedReplyError, ShortWatchError } from './errors.ts';
import { parseObject, readItems, readLines, readText } from './http/body.ts';
import { type CallOptions, type Request, type RequestObserver, Transport } from './http/transport.ts';
import { type List, type Listed, readPages } from './pager.ts';
import { type KubeObject, type ObjectRef, pathOf, type Resource, type Scope } from './resources.ts';

const METADATA_LIST = 'PartialObjectMetadataList';
const ACCEPT_METADATA = `application/json;as=${METADATA_LIST};g=meta.k8s.io;v=v1, application/json`;
/** As in client-go. */
const PAGE_OBJECTS = 500;
/** The next page is asked for this many objects before the end. Earlier, both arrive at once and cost 10 MiB more. */
const PREFETCH_OBJECTS = 150;
const METADATA_PAGE_OBJECTS = 2_000;
/** From one object of a list to the next, so that a page may take any time over a slow link. */
const LIST_DEADLINE_MS = 30_000;
/** kube-apiserver puts a list's metadata before its items. */
const EARLY_TOKEN = /^[^[]*"continue":"([\w-]+)"/;
/** In the words of kube-apiserver, and of etcd. */
const FUTURE_VERSION = /too large resource version|future revision/i;
/** The server ends each watch after 30 to 50 s. One that outlives that is dead: bookmarks are not a heartbeat. */
const WATCH_MIN_SECONDS = 30;
const WATCH_JITTER_SECONDS = 20;
const WATCH_GRACE_MS = 3_000;
/** As in client-go, a shorter watch with no event has failed. A proxy that cannot stream gives only those. */
const SHORT_WATCH_MS = 1_000;
const WATCH_EVENT_TYPES: readonly unknown[] = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'];

export type { CallOptions };

export interface ReadOptions extends CallOptions {
  /** For a command that reads once: tries again after a transient failure, unless the server cannot be reached. */
  readonly retry?: boolean;
  /** Lets a list by label or node be a moment old. Otherwise kube-apiserver may scan every object in etcd for one page. */
  readonly selectFromCache?: boolean;
}

export interface ListOptions extends ReadOptions {
  readonly metadataOnly?: boolean;
  /** Lists the objects as they were at this version in etcd, or for "0" as kube-apiserver's watch cache has them. */
  readonly version?: string;
  /** Is called for each object that arrives. */
  readonly onProgress?: () => void;
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

export interface WatchOptions<T> {
  readonly since: string;
  readonly signal: AbortSignal;
  readonly onOpen?: () => void;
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

  /** A GET with any reply, such as a pod's log. */
  getText(access: Access, query: Request['query'], call?: CallOptions): Promise<string> {
    const { resource, namespace, name, subresource } = access;
    const path = `${pathOf(resource, namespace, name)}${subresource ? `/${subresource}` : ''}`;
    return this.#transport.exchange({ ...call, access, method: 'GET', path, query }, (body) => readText(body, access));
  }

  /** Returns undefined where the object does not exist. */
  async get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, call?: ReadOptions): Promise<T | undefined> {
    const send = (): Promise<T> => this.#send({ ...call, ...target('get', resource, ref), method: 'GET' });
    try {
      return await retry(send, {
        attempts: call?.retry ? READ_ATTEMPTS : 1,
        when: isServerFault,
        signal: call?.signal,
      });
    } catch (error) {
      // A bare 404 is a proxy's, and says nothing about the object.
      if (hasStatus(error, 404) && error.reason === 'NotFound') return undefined;
      throw error;
    }
  }

  /** Keeps only what `select` makes of each object. After a retry, `select` may see an object twice. */
  list<T extends KubeObject, V>(
    resource: Resource<T>,
    scope: Scope,
    select: (object: T) => V,
    { metadataOnly, version, onProgress, deadlineMs = LIST_DEADLINE_MS, ...call }: ListOptions = {},
  ): Promise<Listed<V>> {
    const accept = metadataOnly ? ACCEPT_METADATA : undefined;
    const request = { ...call, ...collection('list', resource, scope), deadlineMs, accept };
    const { access } = request;
    const cached = call.selectFromCache && (scope.labelSelector ?? scope.nodeName) !== undefined;
    const from = version ?? (cached ? '0' : undefined);
    const limit = metadataOnly ? METADATA_PAGE_OBJECTS : PAGE_OBJECTS;
    return readPages<T, V>({
      access,
      signal: call.signal,
      retryFirst: call.retry ? isServerFault : () => false,
      select,
      fetch: ({ token, signal, onToken, onItem }) => {
        const query = {
          ...request.query,
          limit: String(limit),
          continue: token,
          resourceVersion: token ? undefined : from,
        };
        return this.#transport.exchange({ ...request, query, signal }, async (body, restartDeadline) => {
          let nextToken: string | undefined;
          let itemsLeft = limit;
          body.once('data', (chunk: Buffer) => {
            nextToken = EARLY_TOKEN.exec(chunk.toString())?.[1];
          });
          let restartedAt = Number.NEGATIVE_INFINITY;
          const list = await readItems(body, access, (item) => {
            // A timer for each object would cost a twentieth of a start.
            if (now() - restartedAt > deadlineMs / 100) {
              restartedAt = now();
              restartDeadline(deadlineMs);
            }
            if (--itemsLeft === PREFETCH_OBJECTS && nextToken) onToken(nextToken);
            onProgress?.();
            onItem(item as T);
          });
          return checkKind(list, access);
        });
      },
    });
  }

  /** The version that kube-apiserver's watch cache has reached. */
  async cachedVersion(resource: Resource<KubeObject>, scope: Scope, call: CallOptions): Promise<string> {
    const version = (await this.#probe(resource, scope, '0', call)).metadata?.resourceVersion;
    if (!version) throw new MalformedReplyError({ ...scope, verb: 'list', resource }, 'the reply is not a list');
    return version;
  }

  /** Asks etcd itself: from 1.31, kube-apiserver serves most other lists from its watch cache. */
  async etcdHasReached(
    resource: Resource<KubeObject>,
    scope: Scope,
    version: string,
    call: CallOptions,
  ): Promise<boolean> {
    try {
      await this.#probe(resource, scope, version, call);
      return true;
    } catch (error) {
      if (hasStatus(error, 410)) return true;
      if (hasStatus(error, 500, 504) && FUTURE_VERSION.test(error.detail)) return false;
      throw error;
    }
  }

  /** A list of one name, which costs the read of one key. With a limit and a version other than 0, it goes to etcd. */
  #probe(resource: Resource<KubeObject>, scope: Scope, resourceVersion: string, call: CallOptions): Promise<List> {
    // Any name will do, whether or not an object has it.
    const byName = collection('list', resource, { ...scope, name: scope.name ?? PRODUCT });
    const { access } = target('list', resource, scope);
    const query = { ...byName.query, limit: '1', resourceVersion };
    const request = { ...call, ...byName, access, query, accept: ACCEPT_METADATA, deadlineMs: LIST_DEADLINE_MS };
    return this.#transport.exchange(request, async (body) =>
      checkKind(await readItems(body, access, () => undefined), access),
    );
  }

  /** Follows changes until the server ends the watch. */
  async watch<T extends KubeObject>(resource: Resource<T>, scope: Scope, options: WatchOptions<T>): Promise<void> {
    const { since, signal, onOpen, onEvent } = options;
    const request = { ...collection('watch', resource, scope), newConnection: true };
    const seconds = WATCH_MIN_SECONDS + Math.floor(WATCH_JITTER_SECONDS * Math.random());
    const watching = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(seconds) };
    const query = { ...request.query, ...watching, resourceVersion: since };
    const deadlineMs = seconds * 1000 + WATCH_GRACE_MS;
    const sentAt = now();
    await this.#transport.exchange({ ...request, query, signal, deadlineMs }, async (body, restartDeadline) => {
      // The server counts from when it began to reply, and the end of the reply may be as late as its start.
      const openedAt = now();
      const graceMs = WATCH_GRACE_MS + openedAt - sentAt;
      let events = 0;
      restartDeadline(seconds * 1000 + graceMs);
      onOpen?.();
      await readLines(body, request.access, (line) => {
        signal.throwIfAborted();
        // A watch that is still delivering a backlog is alive.
        if (now() - openedAt > seconds * 1000) restartDeadline(graceMs);
        events++;
        onEvent(parseWatchEvent<T>(line, request.access));
      });
      if (events === 0 && now() - openedAt < SHORT_WATCH_MS)
        throw new ShortWatchError(request.access, 'the watch ended at once');
    });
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
    return this.#send({ ...request, query: { fieldManager: PRODUCT } });
  }

  #send<T>(request: Request): Promise<T> {
    const { access } = request;
    return this.#transport.exchange(
      request,
      async (body) => checkKind(parseObject(await readText(body, access), access), access) as T,
    );
  }
}

function checkKind(reply: { kind?: string }, access: Access): object {
  const { kind } = access.resource;
  if ([kind, `${kind}List`, METADATA_LIST].includes(reply.kind ?? '')) return reply;
  throw new MalformedReplyError(access, `the reply is not a ${kind}`);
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
    query: {
      fieldSelector:
        (scope.name && `metadata.name=${scope.name}`) ?? (scope.nodeName && `spec.nodeName=${scope.nodeName}`),
      labelSelector: scope.labelSelector,
    },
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
