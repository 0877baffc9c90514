// Reads a list page by page. The server prepares the next page while we parse this one.
import { addAbortListener } from 'node:events';
import { READ_ATTEMPTS, retry } from './backoff.ts';
import { type Access, isTransient, MalformedReplyError } from './errors.ts';
import type { KubeObject } from './resources.ts';

/** Twenty times the nodes that Kubernetes supports, and few enough to fit in the heap. */
const MAX_OBJECTS = 100_000;
const MAX_EMPTY_PAGES = 10;

export interface List {
  /** Null in an empty list of metadata. */
  items?: unknown[] | null;
  metadata?: { continue?: string; resourceVersion?: string };
}

export interface Listed<V> {
  readonly items: V[];
  readonly version: string;
}

export interface PageRequest<T> {
  readonly token: string | undefined;
  readonly signal: AbortSignal;
  /** Is told the next page's token when it is time to ask for that page. */
  readonly onToken: (token: string) => void;
  readonly onItem: (object: T) => void;
}

export interface Pager<T, V> {
  readonly access: Access;
  readonly signal: AbortSignal | undefined;
  /** Which failures of the first page are retried. Later pages are always worth it, as they hold up all that was read. */
  readonly retryFirst: (error: unknown) => boolean;
  readonly fetch: (request: PageRequest<T>) => Promise<List>;
  readonly select: (object: T) => V;
}

interface Page<V> {
  readonly values: V[];
  /** The namespace and name of its first object. */
  readonly first: string | undefined;
  readonly metadata: List['metadata'];
}

interface PendingPage<V> {
  readonly token: string | undefined;
  /** Undefined where the page ended without showing one early. It never rejects. */
  readonly nextToken: Promise<string | undefined>;
  readonly page: Promise<Page<V>>;
}

export async function readPages<T extends KubeObject, V>(pager: Pager<T, V>): Promise<Listed<V>> {
  pager.signal?.throwIfAborted();
  const done = new AbortController();
  const link = pager.signal && addAbortListener(pager.signal, () => done.abort(pager.signal?.reason));
  const checkProgress = progressCheck(pager.access);
  const items: V[] = [];
  try {
    for (let pending = startPage(pager, undefined, done.signal); ; ) {
      const earlyToken = await pending.nextToken;
      const next = earlyToken === undefined ? undefined : startPage(pager, earlyToken, done.signal);
      const { values, first, metadata } = await pending.page;
      for (const value of values) items.push(value);
      checkCount(pager.access, items.length);
      const token = metadata?.continue;
      if (!token) return { items, version: metadata?.resourceVersion ?? '' };
      checkProgress(token, first);
      // A page that was asked for again may name another token than it did at first.
      pending = next?.token === token ? next : startPage(pager, token, done.signal);
    }
  } finally {
    link?.[Symbol.dispose]();
    done.abort();
  }
}

function startPage<T extends KubeObject, V>(
  pager: Pager<T, V>,
  token: string | undefined,
  signal: AbortSignal,
): PendingPage<V> {
  let onToken: (token: string | undefined) => void = () => undefined;
  const nextToken = new Promise<string | undefined>((resolve) => {
    onToken = resolve;
  });
  const mayRetry = token ? isTransient : pager.retryFirst;
  const when = (error: unknown): boolean => !(error instanceof EndlessListError) && mayRetry(error);
  const page = retry(() => readPage(pager, { token, signal, onToken }), { attempts: READ_ATTEMPTS, when, signal });
  const ended = (): void => onToken(undefined);
  page.then(ended, ended);
  return { token, nextToken, page };
}

async function readPage<T extends KubeObject, V>(
  { access, fetch, select }: Pager<T, V>,
  request: Omit<PageRequest<T>, 'onItem'>,
): Promise<Page<V>> {
  const values: V[] = [];
  let first: string | undefined;
  const onItem = (object: T): void => {
    first ??= `${object.metadata?.namespace}/${object.metadata?.name}`;
    checkCount(access, values.push(select(object)));
  };
  const { items, metadata } = await fetch({ ...request, onItem });
  // Read as an empty list, any other object would delete everything.
  const listed = items === null ? [] : items;
  if (!Array.isArray(listed) || listed.length !== values.length)
    throw new MalformedReplyError(access, 'the reply is not a list');
  return { values, first, metadata };
}

class EndlessListError extends MalformedReplyError {
  constructor(access: Access, sign: string) {
    super(access, `the list does not end: ${sign}`);
  }
}

function checkCount(access: Access, objects: number): void {
  if (objects > MAX_OBJECTS) throw new EndlessListError(access, `it has over ${MAX_OBJECTS} objects`);
}

/** Returns a check for each page, which throws once the list shows that it will never end. */
function progressCheck(access: Access): (token: string, first: string | undefined) => void {
  const seen = new Set<string>();
  let emptyPages = 0;
  return (token, first) => {
    const marks = first ? [token, first] : [token];
    emptyPages = first ? 0 : emptyPages + 1;
    if (marks.some((mark) => seen.has(mark))) throw new EndlessListError(access, 'a page came twice');
    if (emptyPages > MAX_EMPTY_PAGES)
      throw new EndlessListError(access, `over ${MAX_EMPTY_PAGES} pages in a row were empty`);
    for (const mark of marks) seen.add(mark);
  };
}
