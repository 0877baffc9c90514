// Reads a Corefile together with the files that it imports, as far as they come from ConfigMaps.
import { posix } from 'node:path';
import type { ConfigMapFile } from '../pods/mounts.ts';
import {
  type Corefile,
  CorefileError,
  type Directive,
  parseCorefile,
  pluginsOf,
  type ServerBlock,
} from './corefile.ts';

export interface LoadedServer {
  /** Its plugins include those of the snippets and files that it imports. */
  readonly block: ServerBlock;
  readonly file: ConfigMapFile;
}

/** `files` are all that the container sees. One that does not parse adds nothing: CoreDNS would not load it either. */
export function loadServers(main: ConfigMapFile, files: readonly ConfigMapFile[]): LoadedServer[] {
  const importedBy = (from: ConfigMapFile, { args: [pattern = ''] }: Directive): ConfigMapFile[] =>
    files.filter(({ path }) => matchesGlob(path, posix.resolve(posix.dirname(from.path), pattern)));

  // A Map visits the entries that are added meanwhile, and each only once, so circular imports end.
  const parsed = new Map([[main, parse(main.text)]]);
  for (const [file, { imports }] of parsed) {
    for (const next of imports.flatMap((directive) => importedBy(file, directive))) {
      if (!parsed.has(next)) parsed.set(next, parse(next.text));
    }
  }

  const snippets = new Map([...parsed.values()].flatMap((corefile) => [...corefile.snippets]));
  const expand = (block: ServerBlock): Directive[] => pluginsOf(block, { servers: [], imports: [], snippets });
  const withImports = (block: ServerBlock, file: ConfigMapFile): ServerBlock => {
    const own = expand(block);
    const imported = own.flatMap((plugin) => (plugin.name === 'import' ? importedBy(file, plugin) : []));
    const bodies = imported.flatMap(({ text }) => parse(`. {\n${text}\n}`).servers);
    return { ...block, plugins: [...own, ...bodies.flatMap(expand)] };
  };
  return [...parsed].flatMap(([file, { servers }]) =>
    servers.map((block) => ({ block: withImports(block, file), file })),
  );
}

function parse(text: string): Corefile {
  try {
    return parseCorefile(text);
  } catch (error) {
    if (!(error instanceof CorefileError)) throw error;
    return { servers: [], snippets: new Map(), imports: [] };
  }
}

/** CoreDNS allows one `*` in an import, and it matches no slash. */
function matchesGlob(path: string, pattern: string): boolean {
  const [prefix = '', suffix] = pattern.split('*');
  if (suffix === undefined) return path === pattern;
  const rest = path.slice(prefix.length);
  return path.startsWith(prefix) && rest.endsWith(suffix) && !rest.slice(0, rest.length - suffix.length).includes('/');
}
