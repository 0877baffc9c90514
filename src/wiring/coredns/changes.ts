// Works out what `setup coredns` would change, without writing.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { stringify } from 'yaml';
import { corefilePath } from '../../inspect/coredns/coredns.ts';
import {
  absolutePath,
  type ConfigMapKey,
  filesIn,
  keysAt,
  mountedConfigMaps,
  pathsOfKey,
  volumeFile,
} from '../../inspect/pods/mounts.ts';
import { UserError } from '../../lib/errors.ts';
import { quote } from '../../lib/text.ts';
import { parseHosts } from '../../plan/records/hosts.ts';
import type { ClusterDns } from './cluster-dns.ts';
import { hostsBlock, isWired, unwireCorefile, wireCorefile } from './corefile-edit.ts';
import { type OurParts, ourPartsOf, podAndContainer, recordsMount, withOurParts } from './pod-template.ts';

const DIFF_OPTIONS = { context: 3, headerOptions: FILE_HEADERS_ONLY };

export interface Records extends ConfigMapKey {
  readonly exists: boolean;
  readonly names: readonly string[];
}

interface State {
  readonly corefile: string;
  readonly parts: OurParts;
}

export interface SetupPlan {
  readonly source: ConfigMapKey;
  readonly before: State;
  readonly after: State;
  /** Turns the Corefile of `before` into that of `after`, and also works if someone edits it in between. */
  readonly edit: (corefile: string) => string;
}

export async function readRecords(dns: ClusterDns, name: string, key: string): Promise<Records> {
  const configMap = await dns.configMap(name);
  return { name, key, exists: configMap !== undefined, names: [...parseHosts(configMap?.data?.[key] ?? '').keys()] };
}

export async function planWiring(dns: ClusterDns, records: Records): Promise<SetupPlan> {
  const { template } = dns;
  const { source, before } = await readState(dns);
  const { pod, container } = podAndContainer(template);
  const files = filesIn(pod, container, await dns.configMapData(mountedConfigMaps(pod)));
  const place = { path: absolutePath(container, corefilePath(container)), files };
  const options = { ...records, mountedAt: existingMountPath(dns, records), place };
  const edit = (text: string): string => wireCorefile(text, options);
  const corefile = edit(before.corefile);
  // The annotation is missing where an earlier run was killed before its restart.
  const restartedAt = (corefile === before.corefile && before.parts.restartedAt) || new Date().toISOString();
  const parts = isWired(corefile) ? { ...recordsMount(records.name), restartedAt } : before.parts;
  withOurParts(template, parts); // Throws if our mount path is taken.
  return { source, before, after: { corefile, parts }, edit };
}

export async function planUndo(dns: ClusterDns): Promise<SetupPlan> {
  const { source, before } = await readState(dns);
  const after = { corefile: unwireCorefile(before.corefile), parts: ourPartsOf({}) };
  return { source, before, after, edit: unwireCorefile };
}

export function diffOf({ title, template }: ClusterDns, { source, before, after }: SetupPlan): string {
  const yamlOf = ({ parts }: State): string => stringify(withOurParts(template, parts), { sortMapEntries: true });
  const diff = (name: string, from: string, to: string): string =>
    from === to ? '' : createTwoFilesPatch(name, name, from, to, '', '', DIFF_OPTIONS);
  return (
    diff(`${title} spec.template`, yamlOf(before), yamlOf(after)) +
    diff(`configmap/${source.name} ${source.key}`, before.corefile, after.corefile)
  );
}

export function manualSteps({ name, key }: ConfigMapKey): string {
  const { volume, mount } = recordsMount(name);
  const indented = (text: string): string => text.trimEnd().replace(/^/gm, '    ');
  return [
    'To do it by hand:',
    '1. Add the volume to the pod template, and the mount to its CoreDNS container. Let the pods restart.',
    indented(stringify({ volumes: [volume], volumeMounts: [mount] })),
    '2. Add this to the server block of the zone ".". A server can have only one hosts block: move any other, with the',
    '   forward, to a server on a loopback port, and forward to that.',
    indented(hostsBlock(key).join('\n')),
    '3. Restart one pod, and check that it becomes ready before you restart the others.',
  ].join('\n');
}

/** The path of a key in a mount that the user added, unless the kubelet never updates that mount. */
function existingMountPath({ template }: ClusterDns, key: ConfigMapKey): string | undefined {
  const { pod, container } = podAndContainer(withOurParts(template, {}));
  const [path] = pathsOfKey(pod, container, key);
  return path && !volumeFile(container, path)?.bySubPath ? path : undefined;
}

async function readState(dns: ClusterDns): Promise<Pick<SetupPlan, 'source' | 'before'>> {
  const { pod, container } = podAndContainer(dns.template);
  const path = corefilePath(container);
  const [source, another] = keysAt(pod, container, path);
  if (!source || another) throw new UserError(`its Corefile, ${quote(path)}, does not come from one ConfigMap`);
  const configMap = await dns.configMap(source.name);
  const corefile = configMap?.data?.[source.key];
  if (corefile === undefined) throw new UserError(`ConfigMap ${quote(source.name)} with key ${source.key} is missing`);
  if (configMap?.immutable) throw new UserError(`ConfigMap ${source.name} is immutable`);
  return { source, before: { corefile, parts: ourPartsOf(dns.template) } };
}
