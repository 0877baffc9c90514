import { stringify } from 'yaml';
import { ADDRESS_TYPES_FLAG, KUBELET_CA_FLAG, UNDO_ANNOTATION } from '../../../topology/apiserver.ts';
import type { Patched } from './manifest.ts';
import { containerOf, withWiring } from './wiring.ts';

/** The name tells kubeadm the target and the type of the patch. */
const KUBEADM_PATCH_FILE = 'kube-apiserver+json.yaml';

/**
 * A JSON patch for whatever manifest kubeadm writes next. It neither copies the flags nor depends on their order,
 * which change with each version: the first use of a list flag leads the list, and the last use of a plain one wins.
 */
export function kubeadmPatch({ original, record }: Patched): string {
  const container = containerOf(original);
  const containerPath = `/spec/containers/${original.spec?.containers.indexOf(container)}`;
  const { dnsPolicy, dnsConfig } = withWiring(original, record.after).spec ?? {};
  const add = (path: string, value: unknown): object => ({ op: 'add', path, value });
  const operations = [
    add(`${containerPath}/command/1`, `--${ADDRESS_TYPES_FLAG}=Hostname`),
    ...(record.before.kubeletCa === record.after.kubeletCa
      ? []
      : [add(`${containerPath}/command/-`, `--${KUBELET_CA_FLAG}=`)]),
    add('/spec/dnsPolicy', dnsPolicy),
    add('/spec/dnsConfig', dnsConfig),
    original.metadata?.annotations
      ? add(`/metadata/annotations/${UNDO_ANNOTATION.replace('/', '~1')}`, JSON.stringify(record))
      : add('/metadata/annotations', { [UNDO_ANNOTATION]: JSON.stringify(record) }),
  ];
  const header = `# Save as ${KUBEADM_PATCH_FILE} in the folder that you give to kubeadm's --patches.\n`;
  return header + stringify(operations, { version: '1.1', lineWidth: 0 });
}
