// A lint rule for the layout in CONTRIBUTING.md. It resolves each path, and treats types and import() like any import.
import { dirname, relative, resolve } from 'node:path';

const SOURCE = resolve(import.meta.dirname, '../src');

/** A folder imports only from the layers below its own, so no folder can be in a cycle. */
const LAYERS = [
  ['main.ts'],
  ['cli'],
  ['wiring/agent'],
  ['controller', 'doctor', 'wiring/apiserver', 'wiring/coredns', 'preview'],
  ['doctor/gather', 'doctor/checks'],
  ['doctor/fixes'],
  ['doctor/evidence'],
  ['sources', 'wiring'],
  ['inspect'],
  ['config'],
  ['plan', 'kube', 'telemetry'],
  ['lib'],
];
/** Nothing outside one of these may import from it, apart from `cli`. */
const COMMAND = /^(controller|doctor|wiring|preview)\//;

/** These make decisions, and may import nothing that does I/O. */
const PURE = ['plan', 'inspect', 'doctor/checks', 'doctor/fixes', 'doctor/evidence'];
const IO =
  /^(node:(?!(net|path|util)$)|sources\/(?!table)|kube\/(?!resources|errors|field-managers)|telemetry\/|lib\/.*(file|time|output))/;

function fault(from, to, typeOnly) {
  const deepestFirst = LAYERS.flat().toSorted((a, b) => b.length - a.length);
  const folderOf = (path) => deepestFirst.find((folder) => `${path}/`.startsWith(`${folder}/`));
  const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));
  const [own, other] = [folderOf(from), folderOf(to)];
  if (!own) return `src/${from} is in no layer. Move it, or add its folder to scripts/import-rules.js.`;
  const commandOf = (path) => COMMAND.exec(path)?.[1];
  const otherCommand = own !== 'cli' && commandOf(to) && commandOf(from) !== commandOf(to);
  if (otherCommand || (other && other !== own && layerOf(other) <= layerOf(own)))
    return `src/${own} may not import src/${other}.`;
  if (PURE.includes(own) && !typeOnly && IO.test(to)) return `src/${own} does no I/O, and may not import ${to}.`;
  if (to === 'kube/http/transport.ts' && own !== 'kube') return 'Use the client, and not its transport.';
  return undefined;
}

function create(context) {
  const check = (node) => {
    const path = node.source?.value;
    if (typeof path !== 'string') return;
    const to = path.startsWith('.') ? relative(SOURCE, resolve(dirname(context.filename), path)) : path;
    const message = fault(relative(SOURCE, context.filename), to, node.importKind === 'type');
    if (message) context.report({ node, message });
  };
  const kinds = [
    'ImportDeclaration',
    'ImportExpression',
    'TSImportType',
    'ExportNamedDeclaration',
    'ExportAllDeclaration',
  ];
  return Object.fromEntries(kinds.map((kind) => [kind, check]));
}

export default { meta: { name: 'layout' }, rules: { imports: { create } } };
