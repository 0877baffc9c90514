import { type FlagTable, readFlags, type Values } from '../config/flags.ts';
import { CLUSTER_FLAGS, RECORD_FLAGS } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { KUBEADM_MANIFEST, KUBEADM_PATCHES } from '../inspect/apiserver/apiserver.ts';
import { PRODUCT } from '../lib/product.ts';
import type { CommandSpec } from './command.ts';

const folder = value.valueKind('folder', 'the path of a folder', (text) => text || undefined);

const PATCH_FLAGS = {
  manifest: { kind: value.filePath, help: "kube-apiserver's static pod, or - for standard input (required)" },
  nameserver: {
    kind: value.ipAddress,
    // So that a second one is seen, and refused.
    repeatable: true,
    help: 'DNS server that has the records (default: our host resolver, or else our Service)',
  },
  dropNameserver: {
    kind: value.ipAddresses,
    repeatable: true,
    help: "nameservers to take out of the pod, such as yurt-tunnel-dns's ClusterIP",
  },
  resolvConf: { kind: value.filePath, help: "the control-plane host's resolver file (default: /etc/resolv.conf)" },
  clusterDomain: { ...RECORD_FLAGS.clusterDomain, help: 'search domains under this one are left out' },
  kubeletCa: { kind: value.oneOf(['remove', 'keep']), help: 'what to do with --kubelet-certificate-authority' },
} as const satisfies FlagTable;

const ACTION_FLAGS = {
  write: {
    kind: value.boolean,
    default: 'false',
    help: 'replace the file and wait for kube-apiserver, instead of printing',
  },
  force: { kind: value.boolean, default: 'false', help: 'write even where the wiring would not work or would do harm' },
  timeout: {
    kind: value.duration('0'),
    default: '5m',
    help: 'how long kube-apiserver may take to be ready before the old file is restored; 0 does not wait',
  },
  backupDir: { kind: folder, help: `where --write keeps backups (default: ../${PRODUCT}-backups from the manifest)` },
  undo: { kind: value.boolean, default: 'false', help: 'remove our changes' },
  kubeadmPatches: {
    kind: folder,
    help: "kubeadm's --patches folder: --write keeps a patch there, and --undo removes it",
  },
  kubeadmPatch: { kind: value.boolean, default: 'false', help: 'print that patch instead of the manifest' },
} as const satisfies FlagTable;

export const FLAGS = { ...PATCH_FLAGS, ...ACTION_FLAGS, ...CLUSTER_FLAGS } as const;

export const setupApiServerCommand: CommandSpec = {
  name: 'apiserver',
  summary: "patch kube-apiserver's static pod, so that it finds kubelets by name through our DNS",
  groups: {
    Patch: PATCH_FLAGS,
    Action: ACTION_FLAGS,
    'Cluster (with --nameserver, read only through --kubeconfig or the admin.conf of kubeadm)': CLUSTER_FLAGS,
  },
  epilogue: `Examples, on each control-plane host:
  ${PRODUCT} setup apiserver --manifest ${KUBEADM_MANIFEST}
  ${PRODUCT} setup apiserver --manifest ${KUBEADM_MANIFEST} --write --kubeadm-patches ${KUBEADM_PATCHES}
  ${PRODUCT} setup apiserver --manifest ${KUBEADM_MANIFEST} --write --undo

Exit status: 0 when done, 2 for an error, a refusal or a restore.`,
  async action(given): Promise<number> {
    const { manifest = '', ...values } = readFlags(FLAGS, given, conflicts);
    const { setUpApiServer } = await import('../wiring/apiserver/setup-apiserver.ts');
    const [nameserver] = values.nameserver;
    await setUpApiServer({ ...values, manifest, nameserver, dropNameserver: values.dropNameserver.flat() });
    return 0;
  },
};

function conflicts(values: Partial<Values<typeof FLAGS>>): string[] {
  const { manifest, write, undo, kubeadmPatch, dropNameserver } = values;
  const [nameserver, second] = values.nameserver ?? [];
  return [
    manifest === undefined && `--manifest: it is required. It takes the path of a file, such as ${KUBEADM_MANIFEST}.`,
    manifest === '-' && write && '--write: standard input cannot be replaced. Give --manifest a file.',
    kubeadmPatch &&
      (write || undo) &&
      '--kubeadm-patch: it only prints, and cannot be used with --write or --undo. Did you mean --kubeadm-patches?',
    second !== undefined && "--nameserver: give it once. The host's own nameservers are added after it.",
    nameserver !== undefined &&
      dropNameserver?.flat().includes(nameserver) &&
      `--drop-nameserver: ${nameserver} is also --nameserver.`,
    undo && dropNameserver?.[0] && '--drop-nameserver: --undo restores the original nameservers, and cannot drop one.',
  ].filter((error) => typeof error === 'string');
}
