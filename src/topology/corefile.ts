// Reads a Corefile by the rules of CoreDNS's own parser, and keeps the position of every word for edits.

/** Offsets into the Corefile; `end` is exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Word extends Span {
  /** Without its quotes. */
  readonly text: string;
  readonly line: number;
}

/** A plugin, an option in a plugin's braces, or an `import`. */
export interface Directive extends Span {
  readonly name: string;
  readonly args: readonly string[];
  readonly body: readonly Directive[];
  readonly line: number;
}

export interface ServerBlock extends Span {
  /** As written, such as `.:53`, `dns://example.org` or, for a snippet, `(name)`. */
  readonly keys: readonly string[];
  readonly plugins: readonly Directive[];
  /** Undefined for a lone server, which may go without braces. */
  readonly braces: { readonly open: Word; readonly close: Word } | undefined;
  readonly line: number;
}

export interface Corefile {
  readonly servers: readonly ServerBlock[];
  readonly snippets: ReadonlyMap<string, ServerBlock>;
  /** Those outside any block. They bring in servers that this text does not show. */
  readonly imports: readonly Directive[];
}

export interface ServerKey {
  /** `dns`, `tls`, `grpc` and so on. */
  readonly transport: string;
  /** In lower case, with a final dot. */
  readonly zone: string;
  /** Undefined where the key leaves it to the transport, or to CoreDNS's -dns.port. */
  readonly port: string | undefined;
}

export class CorefileError extends Error {
  constructor(line: number, fault: string) {
    super(`line ${line}: ${fault}`);
  }
}

/** A comment, a quoted word, or a bare word. A `#` starts a comment even inside a bare word. */
const TOKEN = /#[^\n]*|"((?:[^"\\]|\\.)*)("?)|[^\s#]+/gs;

/** Throws a CorefileError where the braces or quotes do not match. */
export function parseCorefile(text: string): Corefile {
  const words = new Words(text);
  const servers: ServerBlock[] = [];
  const snippets = new Map<string, ServerBlock>();
  const imports: Directive[] = [];
  for (let first = words.take(); first; first = words.take()) {
    if (first.text === 'import') {
      imports.push(readDirective(first, words));
      continue;
    }
    const block = readServerBlock(first, words);
    const snippet = /^\((.*)\)$/.exec(block.keys.join(' '))?.[1];
    if (snippet === undefined) servers.push(block);
    else snippets.set(snippet, block);
  }
  return { servers, snippets, imports };
}

/** A server's plugins with those of the snippets that it imports. An `import` that remains is one of files. */
export function pluginsOf(server: ServerBlock, { snippets }: Corefile): Directive[] {
  // Each snippet once, so that snippets that import each other come to an end.
  const unread = new Map(snippets);
  const expand = (plugin: Directive): Directive[] => {
    const name = plugin.args[0] ?? '';
    if (plugin.name !== 'import' || !snippets.has(name)) return [plugin];
    const plugins = unread.get(name)?.plugins ?? [];
    unread.delete(name);
    return plugins.flatMap(expand);
  };
  return server.plugins.flatMap(expand);
}

export function parseServerKey(key: string): ServerKey {
  // The port may be a variable, such as {$PORT}.
  const [, transport = 'dns', zone = '', port] =
    /^(?:(\w+):\/\/)?(.*?)(?::(\d+|\{[$%][^}]*\}))?$/s.exec(key) ?? ([] as undefined[]);
  return { transport: transport.toLowerCase(), zone: zone.toLowerCase().replace(/\.?$/, '.'), port };
}

/** The servers that answer plain DNS for names in no other zone, which is where node names land. */
export function rootServers({ servers }: Corefile): ServerBlock[] {
  return servers.filter(({ keys }) =>
    keys.map(parseServerKey).some(({ transport, zone }) => transport === 'dns' && zone === '.'),
  );
}

function readServerBlock(first: Word, words: Words): ServerBlock {
  if (isBrace(first)) throw new CorefileError(first.line, `"${first.text}" stands where a zone should`);
  const keys = [first];
  let last = first;
  for (let next = words.peek(); next && !isBrace(next); next = words.peek()) {
    if (startsLine(next, last) && !last.text.endsWith(',')) break;
    keys.push(next);
    last = next;
    words.take();
  }
  const open = words.peek()?.text === '{' ? words.take() : undefined;
  const { directives, close } = readBody(open, words);
  return {
    keys: keys.map(({ text }) => text.replace(/,$/, '')),
    plugins: directives,
    braces: open && close && { open, close },
    line: first.line,
    start: first.start,
    end: (close ?? directives.at(-1) ?? last).end,
  };
}

/** Reads up to the brace that closes `open`, or without one to the end. */
function readBody(open: Word | undefined, words: Words): { directives: Directive[]; close?: Word } {
  const directives: Directive[] = [];
  for (let word = words.take(); word; word = words.take()) {
    if (open && word.text === '}') return { directives, close: word };
    if (isBrace(word)) throw new CorefileError(word.line, `"${word.text}" matches no other brace`);
    directives.push(readDirective(word, words));
  }
  if (open) throw new CorefileError(open.line, '"{" is never closed');
  return { directives };
}

function readDirective(name: Word, words: Words): Directive {
  const args: string[] = [];
  let last = name;
  for (let next = words.peek(); next && !isBrace(next) && !startsLine(next, last); next = words.peek()) {
    args.push(next.text);
    last = next;
    words.take();
  }
  const block = words.peek()?.text === '{' ? readBody(words.take(), words) : undefined;
  const body = block?.directives ?? [];
  return { name: name.text, args, body, line: name.line, start: name.start, end: (block?.close ?? last).end };
}

function isBrace({ text }: Word): boolean {
  return text === '{' || text === '}';
}

function startsLine(word: Word, previous: Word): boolean {
  return word.line > previous.line + lineBreaksIn(previous.text);
}

function lineBreaksIn(text: string): number {
  return text.split('\n').length - 1;
}

class Words {
  readonly #words: Word[] = [];
  #next = 0;

  constructor(text: string) {
    let line = 1;
    let counted = 0;
    for (const { 0: raw, 1: quoted, 2: closingQuote, index: start } of text.matchAll(TOKEN)) {
      if (raw.startsWith('#')) continue;
      line += lineBreaksIn(text.slice(counted, start));
      counted = start;
      if (closingQuote === '') throw new CorefileError(line, 'a quote is never closed');
      this.#words.push({ text: quoted?.replaceAll('\\"', '"') ?? raw, line, start, end: start + raw.length });
    }
  }

  peek(): Word | undefined {
    return this.#words[this.#next];
  }

  take(): Word | undefined {
    return this.#words[this.#next++];
  }
}
