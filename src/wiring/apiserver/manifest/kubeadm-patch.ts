// The patch that keeps the wiring when kubeadm writes the manifest again, and what other patches do to it.
import { stringify } from 'yaml';
import * as z from 'zod/mini';
import { ADDRESS_TYPES_FLAG, KUBELET_CA_FLAG, UNDO_ANNOTATION } from '../../../inspect/apiserver/apiserver.ts';
import type { Patched } from './manifest.ts';
import { withWiring } from './wiring.ts';

/** The name tells kubeadm the target and the type of the patch. */
export const KUBEADM_PATCH_FILE = 'kube-apiserver+json.yaml';

/** kubeadm writes one container. A sidecar in front of it comes from a later patch. */
const COMMAND_PATH = '/spec/containers/0/command';
const ANNOTATION_PATH = `/metadata/annotations/${UNDO_ANNOTATION.replace('/', '~1')}`;
const OUR_PATHS = ['/spec/dnsPolicy', '/spec/dnsConfig', ANNOTATION_PATH];
const HOSTNAME_FIRST = `--${ADDRESS_TYPES_FLAG}=Hostname`;
const NO_KUBELET_CA = `--${KUBELET_CA_FLAG}=`;

/** What a patch of any type may name, in its JSON form, and the setting that it then changes. */
const OVERLAPS: readonly (readonly [RegExp, string])[] = [
  [/["/]dns(Config|Policy)["/]/, 'the resolver'],
  [/--kubelet[-_]preferred[-_]address[-_]types/, `--${ADDRESS_TYPES_FLAG}`],
  // Our flag moves the others up by one place.
  [/"command":|\/command(\/\d+)?"/, 'the command as a whole or by position'],
];

/**
 * A JSON patch for whatever manifest kubeadm writes next. It neither copies the flags nor depends on their order,
 * which change with each version: the first use of a list flag leads the list, and the last use of a plain one wins.
 */
export function kubeadmPatch({ original, record }: Patched): string {
  const { dnsPolicy, dnsConfig } = withWiring(original, record.after).spec ?? {};
  const add = (path: string, value: unknown): object => ({ op: 'add', path, value });
  const operations = [
    add(`${COMMAND_PATH}/1`, HOSTNAME_FIRST),
    ...(record.before.kubeletCa === record.after.kubeletCa ? [] : [add(`${COMMAND_PATH}/-`, NO_KUBELET_CA)]),
    add('/spec/dnsPolicy', dnsPolicy),
    add('/spec/dnsConfig', dnsConfig),
    original.metadata?.annotations
      ? add(ANNOTATION_PATH, JSON.stringify(record))
      : add('/metadata/annotations', { [UNDO_ANNOTATION]: JSON.stringify(record) }),
  ];
  const header = `# Save as ${KUBEADM_PATCH_FILE} in the folder that you give to kubeadm's --patches.\n`;
  return header + stringify(operations, { version: '1.1', lineWidth: 0 });
}

/** Whether the documents of a patch file hold nothing that we did not write. An empty file has nothing to lose. */
export function isOurPatch(documents: readonly unknown[]): boolean {
  return documents.length === 0 || (hasUndoRecord(documents) && documents.flat().every(describeIfOurs));
}

/** The advice for a file that has our undo record. */
export function whatToTakeOut(documents: readonly unknown[]): string {
  if (isOurPatch(documents)) return 'Remove it: it holds nothing else.';
  const ours = documents.flat().flatMap((operation) => describeIfOurs(operation) ?? []);
  if (ours.length === 0)
    return `Take out the annotation ${UNDO_ANNOTATION}, and the settings that it lists under "after".`;
  const shared = hasUndoRecord(documents.flat().filter((operation) => !describeIfOurs(operation)));
  const key = shared ? `, and only the key ${UNDO_ANNOTATION} in /metadata/annotations` : '';
  return `Take out the operations that add ${ours.join(', ')}${key}. Keep the others, and correct any that builds on these.`;
}

/** Names one operation of a JSON patch, if it adds nothing but our wiring. */
function describeIfOurs(operation: unknown): string | undefined {
  const { path = '', value } = z.object({ path: z.string(), value: z.unknown() }).safeParse(operation).data ?? {};
  if (value === HOSTNAME_FIRST || value === NO_KUBELET_CA) return `"${value}"`;
  const isOurAnnotation = path === '/metadata/annotations' && Object.keys(value ?? {}).join() === UNDO_ANNOTATION;
  return isOurAnnotation || OUR_PATHS.includes(path) ? path : undefined;
}

export function hasUndoRecord(documents: readonly unknown[]): boolean {
  const json = JSON.stringify(documents);
  return json.includes(ANNOTATION_PATH) || json.includes(UNDO_ANNOTATION);
}

export function setsNameservers(documents: readonly unknown[]): boolean {
  return /"nameservers":|\/dnsConfig(\/nameservers(\/0)?)?"/.test(JSON.stringify(documents));
}

/** The settings of ours that another patch changes too. */
export function overlapsOf(documents: readonly unknown[]): string[] {
  const json = JSON.stringify(documents);
  return OVERLAPS.flatMap(([pattern, setting]) => (pattern.test(json) ? [setting] : []));
}
