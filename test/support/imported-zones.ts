// Files that a wired Corefile imports, and the names that they take past the records. Real CoreDNS checks this table.
export const NAMES = ['edge-1', 'till.site.example', 'till.offsite.example'];
export const HOSTS = 'hosts /etc/tunnel-dns/tunnel-nodes {\n fallthrough\n}';
export const COREFILE = `(records) {\n${HOSTS}\n}\n.:53 {\nimport records\nimport custom/*.override\n}\nimport custom/*.server\n`;

const block = (keys: string, plugins = 'whoami') => `${keys} {\n${plugins}\n}\n`;
const template = (args: string, options = '') => `template ${args} {\nrcode NXDOMAIN\n${options}\n}`;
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
];
