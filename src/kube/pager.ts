// Reads a list page by page: each page is sized by how the last one went, and repeated after a transient failure.
import { now } from '../lib/time.ts';
import { READ_ATTEMPTS, retry } from './backoff.ts';
import { type Access, isTimeout, isTransient, MalformedReplyError } from './errors.ts';
import { MIB } from './http/body.ts';
import type { KubeObject } from './resources.ts';

/** Small, as it tells the version to watch from, and how large the next page may be. */
const FIRST_PAGE_OBJECTS = 50;
/** As in client-go. */
const PAGE_OBJECTS = 500;
/** Where each request waits this long for its reply to begin, fewer pages are worth the server's memory. */
const SLOW_MS = 500;
const SLOW_PAGE_OBJECTS = 2_000;
/** A server or a proxy may build the whole page before it sends any of it. */
const PAGE_BYTES = 3 * MIB;
/** The share of its deadline that a page should take from its first byte to its last. */
const TRANSFER_SHARE = 0.2;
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

export interface Pager<T, V> {
  readonly access: Access;
  /** Of each page. */
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  /** Which failures of the first page are retried. Later pages are always worth it, as they hold up all that was read. */
  readonly retryFirst: (error: unknown) => boolean;
  readonly fetch: (
    query: { limit: string; continue: string | undefined },
    onItem: (object: T, length: number) => void,
  ) => Promise<{ list: List; repliedAt: number }>;
  readonly select: (object: T) => V;
  /** Is told the version of the list after each page that is not the last. */
  readonly onPage?: ((version: string) => void) | undefined;
}

interface PageCost {
  readonly bytes: number;
  /** Until the first byte. */
  readonly waitMs: number;
  readonly transferMs: number;
}

interface Page<V> extends PageCost {
  readonly values: V[];
  /** The namespace and name of its first object. */
  readonly first: string | undefined;
  readonly metadata: List['metadata'];
}

export async function readPages<T extends KubeObject, V>(pager: Pager<T, V>): Promise<Listed<V>> {
  const { access, signal } = pager;
  const checkProgress = progressCheck(access);
  const items: V[] = [];
  let limit = FIRST_PAGE_OBJECTS;
  let token: string | undefined;

  async function fetchPage(): Promise<Page<V>> {
    const began = now();
    const values: V[] = [];
    let first: string | undefined;
    let bytes = 0;
    const onItem = (object: T, length: number): void => {
      if (items.length + values.length >= MAX_OBJECTS)
        throw new EndlessListError(access, `it has over ${MAX_OBJECTS} objects`);
      first ??= `${object.metadata?.namespace}/${object.metadata?.name}`;
      bytes += length;
      values.push(pager.select(object));
    };
    try {
      const { list, repliedAt } = await pager.fetch({ limit: String(limit), continue: token }, onItem);
      const listed = list.items === null ? [] : list.items;
      // Taken for an empty list, any other object would delete everything.
      if (!Array.isArray(listed) || listed.length !== values.length)
        throw new MalformedReplyError(access, 'the reply is not a list');
      return {
        values,
        first,
        metadata: list.metadata,
        bytes,
        waitMs: repliedAt - began,
        transferMs: now() - repliedAt,
      };
    } catch (error) {
      if (!isTimeout(error) || limit === 1) throw error;
      limit = Math.ceil(limit / 8);
      if (values.length === 0) throw error;
      // The server is there, and the page was too large. So even a first page is asked for again.
      return await fetchPage();
    }
  }

  for (;;) {
    const mayRetry = token ? isTransient : pager.retryFirst;
    const when = (error: unknown): boolean => !(error instanceof EndlessListError) && mayRetry(error);
    const page = await retry(fetchPage, { attempts: READ_ATTEMPTS, when, signal });
    const version = page.metadata?.resourceVersion ?? '';
    token = page.metadata?.continue;
    for (const value of page.values) items.push(value);
    if (!token) return { items, version };
    checkProgress(token, page.first);
    pager.onPage?.(version);
    if (page.values.length > 0) limit = nextLimit(page.values.length, page, pager.deadlineMs);
  }
}

/** How many objects to ask for, after a page with this many. */
export function nextLimit(objects: number, { bytes, waitMs, transferMs }: PageCost, deadlineMs: number): number {
  const growth = Math.min(PAGE_BYTES / bytes, (TRANSFER_SHARE * deadlineMs) / transferMs);
  return Math.min(Math.ceil(objects * growth), waitMs < SLOW_MS ? PAGE_OBJECTS : SLOW_PAGE_OBJECTS);
}

class EndlessListError extends MalformedReplyError {
  constructor(access: Access, sign: string) {
    super(access, `the list does not end: ${sign}`);
  }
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
