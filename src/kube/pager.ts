// Reads a list page by page: each page is sized by how the last one went, and repeated after a transient failure.
import { now } from '../lib/time.ts';
import { READ_ATTEMPTS, retry } from './backoff.ts';
import { MIB } from './body.ts';
import { type Access, isTimeout, isTransient, MalformedReplyError, ReplyTooLargeError } from './errors.ts';
import type { KubeObject } from './resources.ts';

/** Small pages keep memory flat: each is cut down and dropped before the next is read. */
const PAGE_BYTES = MIB / 2;
/** Where each request waits this long for its reply to begin, fewer and larger pages are worth the memory. */
const SLOW_MS = 500;
const SLOW_PAGE = { objects: 2_000, bytes: 3 * MIB };
/** A larger page might not fit in the heap once it is parsed, so it is asked for again in parts. */
const MAX_PAGE_BYTES = 6 * MIB;
/** Twenty times the nodes that Kubernetes supports, and few enough to fit in the heap. */
const MAX_OBJECTS = 100_000;
const MAX_EMPTY_PAGES = 10;

export interface List<T> {
  /** Null in an empty list of metadata. */
  items?: T[] | null;
  metadata?: { continue?: string; resourceVersion?: string };
}

export interface Pager<T> {
  readonly access: Access;
  /** The objects on the first page, and on any page from a server that answers quickly. */
  readonly pageSize: number;
  readonly signal: AbortSignal | undefined;
  /** Which failures of the first page are retried. Later pages are always worth it, as they hold up all that was read. */
  readonly retryFirst: (error: unknown) => boolean;
  readonly fetch: (page: {
    limit: number;
    token: string | undefined;
    maxBytes: number | undefined;
  }) => Promise<{ object: List<T>; bytes: number; repliedAt: number }>;
  readonly visit: (object: T) => void;
  /** Is told the version of the list after each page that is not the last. */
  readonly onPage?: ((version: string) => void) | undefined;
}

/** Returns the version of the list. */
export async function readPages<T extends KubeObject>(pager: Pager<T>): Promise<string> {
  const { access, pageSize, signal } = pager;
  const checkProgress = progressCheck(access);
  let limit = pageSize;
  let token: string | undefined;

  async function fetchPage(): Promise<List<T> & { items: T[]; bytes: number; repliedAt: number }> {
    try {
      const { object, ...rest } = await pager.fetch({ limit, token, maxBytes: limit > 1 ? MAX_PAGE_BYTES : undefined });
      const items = object.items === null ? [] : object.items;
      // Taken for an empty list, any other object would delete everything.
      if (!Array.isArray(items)) throw new MalformedReplyError(access, 'the reply is not a list');
      return { ...object, ...rest, items };
    } catch (error) {
      if (limit === 1 || !(error instanceof ReplyTooLargeError || isTimeout(error))) throw error;
      limit = Math.ceil(limit / 8);
      if (isTimeout(error)) throw error;
      return await fetchPage();
    }
  }

  for (;;) {
    const began = now();
    const when = token ? isTransient : pager.retryFirst;
    const { items, metadata, bytes, repliedAt } = await retry(fetchPage, { attempts: READ_ATTEMPTS, when, signal });
    const version = metadata?.resourceVersion ?? '';
    token = metadata?.continue;
    if (token) checkProgress(token, items);
    for (const object of items) pager.visit(object);
    if (!token) return version;
    pager.onPage?.(version);
    const target = repliedAt - began < SLOW_MS ? { objects: pageSize, bytes: PAGE_BYTES } : SLOW_PAGE;
    if (items.length > 0) limit = Math.min(target.objects, Math.ceil((items.length * target.bytes) / bytes));
  }
}

/** Returns a check for each page, which throws once the list shows that it will never end. */
function progressCheck(access: Access): (token: string, items: readonly KubeObject[]) => void {
  const seen = new Set<string>();
  let objects = 0;
  let emptyPages = 0;
  return (token, items) => {
    const first = items[0]?.metadata;
    const marks = first ? [token, `${first.namespace}/${first.name}`] : [token];
    objects += items.length;
    emptyPages = first ? 0 : emptyPages + 1;
    const fault =
      (marks.some((mark) => seen.has(mark)) && 'a page came twice') ||
      (emptyPages > MAX_EMPTY_PAGES && `over ${MAX_EMPTY_PAGES} pages in a row were empty`) ||
      (objects > MAX_OBJECTS && `it has over ${MAX_OBJECTS} objects`);
    if (fault) throw new MalformedReplyError(access, `the list does not end: ${fault}`);
    for (const mark of marks) seen.add(mark);
  };
}
