import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CorefileError, parseCorefile, parseServerKey, rootServers } from '../../../../src/inspect/coredns/corefile.ts';
import { pluginsOf } from '../../../../src/inspect/coredns/corefile-imports.ts';

const outline = ({ name, args, body }) => [name, ...args, ...(body.length > 0 ? [body.map(outline)] : [])];

test.each(['\n', '\r\n'])('reads servers, plugins and options, with lines that end in %j', (newline) => {
  const text = [
    '\ufeff# hosts { is only a comment',
    'a.example,',
    '  b.example:53',
    '{',
    '  template IN A {',
    '    answer "{{ .Name }} # \\"x\\"" # }',
    '  }',
    '  cache 30#s',
    '  hosts /a { fallthrough }',
    '}',
  ].join(newline);
  const [server] = parseCorefile(text).servers;
  expect(server.keys).toEqual(['a.example', 'b.example:53']);
  expect(server.plugins.map(outline)).toEqual([
    ['template', 'IN', 'A', [['answer', '{{ .Name }} # "x"']]],
    ['cache', '30'],
    ['hosts', '/a', [['fallthrough']]],
  ]);
  const hosts = server.plugins[2];
  expect([hosts.line, text.slice(hosts.start, hosts.end)]).toEqual([9, 'hosts /a { fallthrough }']);
});

test('a single server needs no braces', () => {
  const [server] = parseCorefile('.:53\nerrors\ncache 5\n').servers;
  expect([server.closingBrace, server.plugins.map(outline)]).toEqual([undefined, [['errors'], ['cache', '5']]]);
});

test('snippets are expanded, and imports of files stay', () => {
  const corefile = parseCorefile('(a) {\ncache\nimport a\n}\n. {\nimport a\nimport x/*\n}\nimport y/*');
  expect(pluginsOf(corefile.servers[0], corefile).map(outline)).toEqual([['cache'], ['import', 'x/*']]);
  expect(corefile.imports.map(outline)).toEqual([['import', 'y/*']]);
});

test('finds the servers of the root zone, however it is written', () => {
  const keys = ['.', '.:53', 'dns://.:{$PORT}', 'example.org .:54', 'tls://.:853', 'cluster.local:53'];
  const corefile = parseCorefile(keys.map((key) => `${key} {\n}\n`).join(''));
  expect(rootServers(corefile).map((server) => server.keys.join(' '))).toEqual(keys.slice(0, 4));
  expect(parseServerKey('Example.ORG:5353')).toEqual({ transport: 'dns', zone: 'example.org.', port: '5353' });
});

test.each([
  ['. {\n cache\n', 'line 1: "{" is never closed'],
  ['. {\n}\n}', 'line 3: expected a zone, but found "}"'],
  ['. {\n log "x\n}', 'line 2: a quote is never closed'],
])('%j is refused', (text, message) => {
  expect(() => parseCorefile(text)).toThrow(message);
});

test('any text is either read or refused with its line', () => {
  const pieces = fc.array(fc.constantFrom('{', '}', '"', '\\', '#', '\n', ' ', '.', ',', 'import', '(a)', 'a'));
  const property = fc.property(pieces, (parts) => {
    try {
      const corefile = parseCorefile(parts.join(''));
      for (const server of corefile.servers) pluginsOf(server, corefile);
    } catch (error) {
      expect(error).toBeInstanceOf(CorefileError);
    }
  });
  fc.assert(property, { numRuns: 2_000 });
});
