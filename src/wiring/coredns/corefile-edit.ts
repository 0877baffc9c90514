// Adds our hosts block to a Corefile, and takes it out again. We recognize it by the folder of its file, not by a
// comment, because tools that migrate a Corefile drop comments. docs/setup.md describes the format.

import {
  argsOf,
  type Corefile,
  CorefileError,
  type Directive,
  isInZone,
  parseCorefile,
  type ServerBlock,
  type Span,
} from '../../inspect/coredns/corefile.ts';
import { type Place, pluginsOf } from '../../inspect/coredns/corefile-imports.ts';
import { UserError } from '../../lib/errors.ts';
import { PRODUCT } from '../../lib/product.ts';
import { quote } from '../../lib/text.ts';
import { applySplices, indentAt, lineEnd, lineStart, newlineOf, type Splice } from '../splice.ts';
import { serversOfNodes } from './node-servers.ts';

export const MOUNT_PATH = '/etc/tunnel-dns';
const FIRST_CHAIN_PORT = 15_353;
const INDENT = '    ';
const OPTIONS = [['ttl', '5'], ['reload', '1s'], ['no_reverse'], ['fallthrough']];
/** These answer after `hosts` and before `forward`, so they would also answer before a hosts block that we move. */
const ANSWER_BEFORE_FORWARD = 'route53 azure clouddns k8s_external file auto secondary etcd'.split(' ');

interface WiringOptions {
  /** Our key in the records ConfigMap. */
  readonly key: string;
  /** The published names. A server of a narrower zone is wired only if it has one of them. */
  readonly names: readonly string[];
  /** Where the records can be read already, through a mount that is not ours. */
  readonly mountedAt: string | undefined;
  readonly place: Place;
}

export function hostsBlock(key: string): string[] {
  const body = [`# Added by ${PRODUCT} setup coredns, format 1`, ...OPTIONS.map((words) => words.join(' '))];
  return [`hosts ${MOUNT_PATH}/${key} {`, ...body.map((line) => INDENT + line), '}'];
}

export function isWired(text: string): boolean {
  return parseCorefile(text).servers.some(({ plugins }) => plugins.some(isOurs));
}

/** Throws a UserError or a CorefileError where no edit is safe. */
export function wireCorefile(current: string, options: WiringOptions): string {
  const paths = [`${MOUNT_PATH}/${options.key}`, options.mountedAt];
  const readsRecords = ({ name, args }: Directive): boolean => name === 'hosts' && paths.includes(args[0] ?? '');
  const nextServer = (corefile: Corefile): ServerBlock | undefined =>
    serversOfNodes(corefile, options.names).find(
      (server) => !pluginsOf(server, corefile, options.place).some(readsRecords),
    );
  if (!nextServer(parseCorefile(current))) return current;

  const original = unwireCorefile(current);
  let text = original;
  for (;;) {
    const corefile = parseCorefile(text);
    const server = nextServer(corefile);
    if (!server) break;
    text = applySplices(text, wireServer(text, corefile, server, options));
  }
  if (unwireCorefile(text) !== original) throw new UserError('an edit of its Corefile could not be undone exactly');
  return text;
}

export function unwireCorefile(text: string): string {
  const { servers } = parseCorefile(text);
  const unwire = (server: ServerBlock): Splice[] => {
    const ours = server.plugins.find(isOurs);
    if (!ours) return [];
    // A server has one hosts block, so this is where people add names of their own.
    const entry = ours.body.find(({ name }) => !OPTIONS.some(([option]) => option === name));
    if (entry) throw new CorefileError(entry.line, 'this entry would be lost with our hosts block. Remove it first');
    const forward = server.plugins.find(({ name, args }) => name === 'forward' && args[0] === '.');
    const port = /^127\.0\.0\.1:(153[5-9]\d)$/.exec(forward?.args[1] ?? '')?.[1];
    const chain = port && servers.find(({ keys }) => keys.join() === `.:${port}`);
    if (!forward || !chain) return [removal(text, ours)];

    const [, theirHosts, theirForward] = chain.plugins;
    if (!theirHosts || !theirForward || chain.plugins.map(({ name }) => name).join() !== 'bind,hosts,forward') {
      throw new CorefileError(chain.line, 'our server block was edited. Leave only bind, hosts and forward in it');
    }
    return [
      { ...ours, text: source(text, theirHosts) },
      { ...forward, text: source(text, theirForward) },
      removal(text, chain),
    ];
  };
  return applySplices(text, servers.flatMap(unwire));
}

function wireServer(text: string, corefile: Corefile, server: ServerBlock, options: WiringOptions): Splice[] {
  const plugins = pluginsOf(server, corefile, options.place);
  const theirs = plugins.find(({ name }) => name === 'hosts');
  if (theirs) return chainServer(text, server, plugins, theirs, options.key);

  const close = server.closingBrace;
  if (!close || indentAt(text, close.start) === undefined) {
    throw new CorefileError(server.line, 'this server block does not end with a "}" on a line of its own');
  }
  const indent = indentAt(text, server.plugins[0]?.start ?? close.start) || INDENT;
  const at = lineStart(text, close.start);
  const lines = hostsBlock(options.key).map((line) => indent + line + newlineOf(text));
  return [{ start: at, end: at, text: lines.join('') }];
}

/**
 * A server can have one `hosts`, so theirs moves to a loopback port behind ours, with the `forward` that followed it.
 * Ours must be the first: k3s lists every node in its own, with the address that cannot be reached.
 */
function chainServer(
  text: string,
  server: ServerBlock,
  plugins: readonly Directive[],
  theirs: Directive,
  key: string,
): Splice[] {
  const refuse = (why: string): never => {
    throw new CorefileError(server.line, `the hosts block of this server cannot move behind ours: ${why}`);
  };
  if (!server.plugins.includes(theirs)) refuse('it is in a snippet or an imported file');
  const [forward, ...moreForwards] = plugins.filter(({ name }) => name === 'forward');
  if (forward?.args[0] !== '.' || moreForwards.length > 0) return refuse('that needs exactly one "forward ."');
  if (!server.plugins.includes(forward)) refuse('the forward is in a snippet or an imported file');
  if (!server.closingBrace) refuse('its server block has no braces');
  const earlier = plugins.find(({ name }) => ANSWER_BEFORE_FORWARD.includes(name));
  if (earlier) refuse(`the ${earlier.name} plugin would then answer before it`);
  const clusterZones = argsOf(plugins, 'kubernetes').flat();
  const shadowed = [...theirs.args, ...theirs.body.flatMap(({ args }) => args)].find((name) =>
    clusterZones.some((zone) => isInZone(name, zone)),
  );
  if (shadowed) refuse(`the kubernetes plugin would then answer for ${quote(shadowed)}`);

  let port = FIRST_CHAIN_PORT;
  while (text.includes(`:${port}`)) port++;
  const newline = newlineOf(text);
  const gap = newline + (indentAt(text, theirs.start) ?? INDENT);
  const chain = [`.:${port} {`, 'bind 127.0.0.1', source(text, theirs), source(text, forward)].join(gap);
  return [
    { ...theirs, text: hostsBlock(key).join(gap) },
    { ...forward, text: `forward . 127.0.0.1:${port}` },
    { start: lineEnd(text, server.end), end: lineEnd(text, server.end), text: `${newline}${chain}${newline}}` },
  ];
}

function isOurs({ name, args }: Directive): boolean {
  return name === 'hosts' && args[0]?.startsWith(`${MOUNT_PATH}/`) === true;
}

function source(text: string, { start, end }: Span): string {
  return text.slice(start, end);
}

/** Also removes the line break and indent before the span, unless other text follows on its line. */
function removal(text: string, { start, end }: Span): Splice {
  const lead = lineEnd(text, end) === end ? (/\r?\n[ \t]*$/.exec(text.slice(0, start))?.[0].length ?? 0) : 0;
  return { start: start - lead, end, text: '' };
}
