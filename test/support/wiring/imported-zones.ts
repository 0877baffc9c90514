// Files that a wired Corefile imports, and the names that they take past the records. Real CoreDNS checks this table.
export const NAMES = ['edge-1', 'till.site.example', 'till.offsite.example'];
export const HOSTS = 'hosts /etc/tunnel-dns/tunnel-nodes {\n fallthrough\n}';
export const COREFILE = `(records) {\n${HOSTS}\n}\n.:53 {\nimport records\nimport custom/*.override\n}\nimport custom/*.server\n`;

const block = (keys: string, plugins = 'whoami') => `${keys} {\n${plugins}\n}\n`;
const template = (args: string, options = '') => `template ${args} {\nrcode NXDOMAIN\n${options}\n}`;
const rewrite = (...rules: string[]) => ({ 'a.override': rules.map((rule) => `rewrite ${rule}\n`).join('') });
const SITE = ['till.site.example'];

export const IMPORTS: [string, Record<string, string>, string[]][] = [
  ['nothing', {}, []],
  ['a zone', { 'a.server': block('site.example:53') }, SITE],
  ['a zone with CRLF and a scheme', { 'a.server': block('dns://site.example.:53').replaceAll('\n', '\r\n') }, SITE],
  ['a zone that is the name', { 'a.server': block('other.test:53 edge-1:53') }, ['edge-1']],
  ['a zone with no node', { 'a.server': block('ite.example:53') }, []],
  ['a file that is not imported', { 'a.disabled': block('site.example:53') }, []],
  ['a file that imports another', { 'a.server': 'import b.zone\n', 'b.zone': block('site.example:53') }, SITE],
  ['a longer name than is imported', { 'a.server': 'import b\n', b: '# none', 'b.zone': block('site.example:53') }, []],
  ['a name with a "?"', { 'a.server': 'import b.z?ne\n', 'b.zone': block('site.example:53') }, SITE],
  ['a name whose dot is no wildcard', { 'a.server': 'import b.z*\n', 'b-zone': block('site.example:53') }, []],
  ['a name that is too short for its pattern', { 'a.server': 'import bb*bb\n', bbb: block('site.example:53') }, []],
  ['a plugin two files deep', { 'a.override': 'import b\n', b: template('ANY ANY site.example') }, SITE],
  ['a zone with the records', { 'a.server': block('site.example:53', HOSTS) }, []],
  ['a zone with the records in a file', { 'a.server': block('site.example:53', 'import b'), b: HOSTS }, []],
  ['a zone with other hosts', { 'a.server': block('site.example:53', 'hosts {\n127.0.0.9 a.site.example\n}') }, SITE],
  [
    'a longer zone with the records',
    { 'a.server': block('example:53') + block('site.example:53', 'import records') },
    ['till.offsite.example'],
  ],
  ['a forward, which comes after hosts', { 'a.override': 'forward site.example 127.0.0.1:9' }, []],
  ['a template', { 'a.override': template('ANY ANY site.example') }, SITE],
  ['a template for IPv6', { 'a.override': template('ANY AAAA') }, []],
  ['a template that lets names pass', { 'a.override': template('IN A example', 'match ^www\nfallthrough') }, []],
  ['a rewrite', rewrite('name Edge-1 other.test'), ['edge-1']],
  ['a rewrite of another name', rewrite('name exact edge other.test'), []],
  ['a rewrite to a node', rewrite('name www.example edge-1'), []],
  ['a rewrite of a suffix', rewrite('continue name suffix .site.example .other.test'), SITE],
  ['a rewrite of the end of a label', rewrite('name suffix site.example. test.'), [...SITE, 'till.offsite.example']],
  ['a rewrite of a prefix', rewrite('name prefix till.site other'), SITE],
  ['a rewrite of a prefix that is no whole label', rewrite('name prefix edge other'), []],
  ['a rewrite of a substring', rewrite('name substring offsite other'), ['till.offsite.example']],
  ['a rewrite by a pattern', rewrite('name regex (?i)^(?P<n>TILL)\\.site\\. {1}.test'), SITE],
  ['a rewrite by a POSIX class', rewrite('name regex \\Aedge-[[:digit:]]+\\.\\z other.test'), ['edge-1']],
  ['a rewrite by a pattern for other names', rewrite('name regex (.*)\\.corp\\.example {1}.test'), []],
  [
    'a rewrite in braces',
    rewrite('stop {\nname regex ^edge-(.*)\\.$ n{1}.test\nanswer name n(.*)\\.test edge-{1}\n}'),
    ['edge-1'],
  ],
  [
    'a rewrite after one that keeps a name',
    rewrite('stop name edge-1 edge-1', 'name regex ^(edge|till.site) a.test'),
    SITE,
  ],
  ['a rewrite after one that goes on', rewrite('continue name edge-1 edge-1', 'name edge-1 a.test'), ['edge-1']],
  ['a rewrite of the TTL', rewrite('ttl edge-1 10'), []],
  ['a rewrite of the type', rewrite('type A MX'), NAMES],
  ['a rewrite of another type', rewrite('type AAAA MX'), []],
  ['a rewrite in a block with no node', { 'a.server': block('other.test:53', 'rewrite name regex .* a.test') }, []],
];
