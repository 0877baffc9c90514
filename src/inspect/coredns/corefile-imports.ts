// Follows a Corefile's imports as CoreDNS does, as far as they are snippets or come from ConfigMaps.
import { posix } from 'node:path';
import type { ConfigMapFile } from '../pods/mounts.ts';
import { type Corefile, CorefileError, type Directive, parseCorefile, type ServerBlock } from './corefile.ts';

/** The path of a Corefile, and all the files that its container sees. */
export interface Place {
  readonly path: string;
  readonly files: readonly ConfigMapFile[];
}

/** Its plugins include those that it imports. */
export interface LoadedServer extends ServerBlock {
  readonly file: ConfigMapFile;
}

/** In the order in which CoreDNS reads them. */
export function loadServers(main: ConfigMapFile, files: readonly ConfigMapFile[]): LoadedServer[] {
  const snippets = new Map<string, ServerBlock>();
  const load = oncePerSource((file: ConfigMapFile): LoadedServer[] => {
    const corefile = parse(file.text);
    const place = { path: file.path, files };
    for (const [name, snippet] of corefile.snippets) snippets.set(name, snippet);
    return [...corefile.servers, ...corefile.imports]
      .sort((a, b) => a.start - b.start)
      .flatMap((part) =>
        'keys' in part
          ? { ...part, plugins: pluginsOf(part, { snippets }, place), file }
          : importedFiles(part, place).flatMap((imported) => load(imported)),
      );
  });
  return load(main);
}

/** A server's plugins with those that it imports. An `import` of files stays, since it may match others too. */
export function pluginsOf(
  server: ServerBlock,
  { snippets }: Pick<Corefile, 'snippets'>,
  { path, files }: Place = { path: '/', files: [] },
): Directive[] {
  const expand = oncePerSource((source: ServerBlock | ConfigMapFile): Directive[] => {
    const place = { path: 'path' in source ? source.path : path, files };
    const block = 'text' in source ? parse(`. {\n${source.text}\n}`).servers[0] : source;
    return (block?.plugins ?? []).flatMap((plugin) => {
      if (plugin.name !== 'import') return plugin;
      const snippet = snippets.get(plugin.args[0] ?? '');
      return snippet ? expand(snippet) : [plugin, ...importedFiles(plugin, place).flatMap((file) => expand(file))];
    });
  });
  return expand(server);
}

/** The pattern is for the whole path. It may have one `*` and one `?`, and neither matches a slash. */
function importedFiles({ args: [pattern = ''] }: Directive, { path, files }: Place): ConfigMapFile[] {
  if (pattern.split('*').length > 2) return [];
  const escaped = posix.resolve(posix.dirname(path), pattern).replace(/[^\w*?]/g, '\\$&');
  const glob = new RegExp(`^${escaped.replaceAll('?', '[^/]').replace('*', '[^/]*')}$`);
  return files.filter((file) => glob.test(file.path)).sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A source gives nothing the second time, so that circular imports end. */
function oncePerSource<Source, T>(read: (source: Source) => T[]): (source: Source) => T[] {
  const seen = new Set<Source>();
  return (source) => {
    if (seen.has(source)) return [];
    seen.add(source);
    return read(source);
  };
}

/** A file that does not parse adds nothing: CoreDNS would not load it either. */
function parse(text: string): Corefile {
  try {
    return parseCorefile(text);
  } catch (error) {
    if (!(error instanceof CorefileError)) throw error;
    return { servers: [], snippets: new Map(), imports: [] };
  }
}
