// Which `rewrite` turns the query for a name's address into another query. The plugin runs before `hosts`.
import { groupBy } from '../../lib/collections.ts';
import { goRegExp } from '../../lib/regexp.ts';
import type { Directive } from './corefile.ts';

/** Takes a name with its final dot. Returns what is asked for then, or undefined where the rule does not match. */
type Rewrite = (name: string) => string | undefined;

/** The names by the words of the first rule that changes them. */
export function rewrittenNames(plugins: readonly Directive[], names: readonly string[]): Map<string, string[]> {
  const rules = plugins
    .filter(({ name }) => name === 'rewrite')
    .map(({ args, body }) => {
      // A rule is on one line or in braces, and may begin with its mode.
      const words = [...args, ...body.flatMap((line) => [line.name, ...line.args])];
      const mode = /^(continue|stop)$/i.exec(words[0] ?? '')?.[0].toLowerCase();
      return { text: words.join(' '), stops: mode !== 'continue', apply: toRewrite(words.slice(mode ? 1 : 0)) };
    });
  return groupBy(names, (name) => {
    for (const { text, stops, apply } of rules) {
      const result = apply(`${name}.`);
      if (result === undefined) continue;
      if (result !== `${name}.`) return text;
      if (stops) break;
    }
    return undefined;
  });
}

/** `type FROM TO`, or `name [KIND] FROM TO`. The other fields leave the question as it is. */
function toRewrite([field = '', ...args]: readonly string[]): Rewrite {
  if (/^type$/i.test(field)) return () => (/^A$/i.test(args[0] ?? '') ? args[1] : undefined);
  if (!/^name$/i.test(field)) return () => undefined;
  const [kind = '', pattern = '', replacement = ''] = args.length === 2 ? ['exact', ...args] : args;
  // CoreDNS gives both a final dot, even a prefix.
  const [from = '', to = ''] = [pattern, replacement].map((text) => text.toLowerCase().replace(/\.?$/, '.'));
  switch (kind.toLowerCase()) {
    case 'prefix':
      return (name) => (name.startsWith(from) ? to + name.slice(from.length) : undefined);
    case 'suffix':
      return (name) => (name.endsWith(from) ? name.slice(0, -from.length) + to : undefined);
    case 'substring':
      return (name) => (name.includes(from) ? name.split(from).join(to) : undefined);
    case 'regex': {
      const regExp = goRegExp(pattern);
      return (name) => {
        const groups = regExp?.exec(name);
        return groups ? to.replace(/\{(\d+)\}/g, (_, index) => groups[Number(index)] ?? '') : undefined;
      };
    }
    default:
      return (name) => (name === from ? to : undefined);
  }
}
