// Reads a Corefile by the rules of CoreDNS's own parser, and keeps the position of every token for edits.

/** Offsets into the Corefile; `end` is exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

interface Token extends Span {
  /** Without its quotes. */
  readonly text: string;
  readonly line: number;
  /** A quoted token can span lines. */
  readonly lastLine: number;
}

/** A plugin, an option in a plugin's braces, or an `import`. */
export interface Directive extends Span {
  readonly name: string;
  readonly args: readonly string[];
  readonly body: readonly Directive[];
  readonly closingBrace: Span | undefined;
  readonly line: number;
}

export interface ServerBlock extends Span {
  /** As written, such as `.:53`, `dns://example.org` or, for a snippet, `(name)`. */
  readonly keys: readonly string[];
  readonly plugins: readonly Directive[];
  /** Undefined in a Corefile with a single server block, which needs no braces. */
  readonly closingBrace: Span | undefined;
  readonly line: number;
}

export interface Corefile {
  readonly servers: readonly ServerBlock[];
  readonly snippets: ReadonlyMap<string, ServerBlock>;
  /** Imports outside any block. They add server blocks from other files. */
  readonly imports: readonly Directive[];
}

interface ServerKey {
  /** `dns`, `tls`, `grpc` and so on. */
  readonly transport: string;
  /** In lower case, with a final dot. */
  readonly zone: string;
  /** Undefined where the key leaves it to the transport, or to CoreDNS's -dns.port. */
  readonly port: string | undefined;
}

export class CorefileError extends Error {
  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`);
  }
}

/** A line break, a comment, a quoted token, or a bare token. A `#` starts a comment even inside a bare token. */
const TOKEN = /\n|#[^\n]*|"((?:[^"\\]|\\.)*)("?)|[^\s#]+/gs;

/** Throws a CorefileError where the braces or quotes do not match. */
export function parseCorefile(text: string): Corefile {
  const tokens = tokenize(text);
  const servers: ServerBlock[] = [];
  const snippets = new Map<string, ServerBlock>();
  const imports: Directive[] = [];
  for (let first = tokens.pop(); first; first = tokens.pop()) {
    if (isBrace(first)) throw new CorefileError(first.line, `expected a zone, but found "${first.text}"`);
    if (first.text === 'import') {
      imports.push(readDirective(first, tokens));
      continue;
    }
    const block = readServerBlock(first, tokens);
    const snippet = /^\((.*)\)$/.exec(block.keys.join(' '))?.[1];
    if (snippet === undefined) servers.push(block);
    else snippets.set(snippet, block);
  }
  return { servers, snippets, imports };
}

export function parseServerKey(key: string): ServerKey {
  // The port may be a variable, such as {$PORT}.
  const [, transport = 'dns', zone = '', port] =
    /^(?:(\w+):\/\/)?(.*?)(?::(\d+|\{[$%][^}]*\}))?$/s.exec(key) ?? ([] as undefined[]);
  return { transport: transport.toLowerCase(), zone: zone.toLowerCase().replace(/\.?$/, '.'), port };
}

/** The zones for which a server answers plain DNS, each with its port. */
export function plainKeys({ keys }: ServerBlock): { zone: string; port: string }[] {
  return keys
    .map(parseServerKey)
    .flatMap(({ transport, zone, port = '53' }) => (transport === 'dns' ? [{ zone, port }] : []));
}

/** Each may be written as a server's key is: in any case, and with or without a final dot. */
export function isInZone(name: string, zone: string): boolean {
  const domain = parseServerKey(zone).zone;
  return domain === '.' || `.${parseServerKey(name).zone}`.endsWith(`.${domain}`);
}

/** The arguments of each use of a plugin. */
export function argsOf(plugins: readonly Directive[], plugin: string): (readonly string[])[] {
  return plugins.filter(({ name }) => name === plugin).map(({ args }) => args);
}

/** Where these plugins forward to, less the default port. */
export function upstreamsOf(plugins: readonly Directive[]): string[] {
  const targets = argsOf(plugins, 'forward').flatMap((args) => args.slice(1));
  return targets.map((target) => target.replace(/^(?:\[(.*)\]|([\d.]+)):53$/, '$1$2'));
}

/** The servers that answer plain DNS for names in no other zone, as most node names are. */
export function rootServers({ servers }: Corefile): ServerBlock[] {
  return servers.filter((server) => plainKeys(server).some(({ zone }) => zone === '.'));
}

function readServerBlock(first: Token, tokens: Token[]): ServerBlock {
  const { name, args, body, closingBrace, line, start, end } = readDirective(first, tokens, { commaJoinsLines: true });
  const keys = [name, ...args].map((key) => key.replace(/,$/, ''));
  const plugins = closingBrace ? body : readBody(undefined, tokens).body;
  return { keys, plugins, closingBrace, line, start, end: Math.max(end, plugins.at(-1)?.end ?? 0) };
}

/** Reads up to the brace that closes `open`, or to the end of the text if there is none. */
function readBody(open: Token | undefined, tokens: Token[]): { body: Directive[]; closingBrace?: Token } {
  const body: Directive[] = [];
  for (let token = tokens.pop(); token; token = tokens.pop()) {
    if (open && token.text === '}') return { body, closingBrace: token };
    if (isBrace(token)) throw new CorefileError(token.line, `"${token.text}" has no matching brace`);
    body.push(readDirective(token, tokens));
  }
  if (open) throw new CorefileError(open.line, '"{" is never closed');
  return { body };
}

function readDirective(name: Token, tokens: Token[], { commaJoinsLines = false } = {}): Directive {
  const args: string[] = [];
  let last = name;
  for (let next = tokens.at(-1); next && !isBrace(next); next = tokens.at(-1)) {
    if (next.line > last.lastLine && !(commaJoinsLines && last.text.endsWith(','))) break;
    args.push(next.text);
    last = next;
    tokens.pop();
  }
  const { body = [], closingBrace } = tokens.at(-1)?.text === '{' ? readBody(tokens.pop(), tokens) : {};
  return {
    name: name.text,
    args,
    body,
    closingBrace,
    line: name.line,
    start: name.start,
    end: (closingBrace ?? last).end,
  };
}

function isBrace({ text }: Token): boolean {
  return text === '{' || text === '}';
}

/** Returns the tokens last first, so that the parser can pop them. */
function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  let line = 1;
  for (const { 0: raw, 1: quoted, 2: closingQuote, index: start } of text.matchAll(TOKEN)) {
    if (closingQuote === '') throw new CorefileError(line, 'a quote is never closed');
    const lastLine = line + raw.split('\n').length - 1;
    const token = { text: quoted?.replaceAll('\\"', '"') ?? raw, line, lastLine, start, end: start + raw.length };
    if (raw !== '\n' && !raw.startsWith('#')) tokens.push(token);
    line = lastLine;
  }
  return tokens.reverse();
}
