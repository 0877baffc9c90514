// Works out what `setup coredns` would change, without writing.
import { isDeepStrictEqual } from 'node:util';
import { createTwoFilesPatch } from 'diff';
import { stringify } from 'yaml';
import type { WorkloadObject } from '../../../kube/resources.ts';
import { UserError } from '../../../lib/errors.ts';
import { quote } from '../../../lib/text.ts';
import { parseHosts } from '../../../plan/hosts.ts';
import type { ClusterDns } from './cluster-dns.ts';
import { hostsBlock, isWired, unwireCorefile, wireCorefile } from './corefile-edit.ts';
import {
  corefileSource,
  livePath,
  mountedConfigMaps,
  type OurParts,
  ourPartsOf,
  recordsMount,
  templateOf,
  withOurParts,
} from './workload.ts';

export interface RecordsSource {
  readonly recordsConfigmap: string;
  readonly recordsKey: string;
}

export interface State {
  readonly corefile: string;
  readonly parts: OurParts;
}

export interface Change {
  readonly workload: WorkloadObject;
  readonly source: { readonly name: string; readonly key: string };
  readonly before: State;
  readonly after: State;
  /** Turns the Corefile of `before` into that of `after`, and also one that was edited since. */
  readonly edit: (corefile: string) => string;
}

export async function planWiring(dns: ClusterDns, workload: WorkloadObject, records: RecordsSource): Promise<Change> {
  const { recordsConfigmap, recordsKey: key } = records;
  const template = templateOf(workload);
  const { source, before } = await readState(dns, workload);
  const mounted = await Promise.all(mountedConfigMaps(template).map((name) => dns.configMap(name)));
  const choice = {
    key,
    names: [...parseHosts((await dns.configMap(recordsConfigmap))?.data?.[key] ?? '').keys()],
    mountedAt: livePath(template, { name: recordsConfigmap, key }),
    importable: new Map(mounted.flatMap((configMap) => Object.entries(configMap?.data ?? {}))),
  };
  choice.importable.delete(source.key);
  const edit = (text: string): string => wireCorefile(text, choice);
  const corefile = edit(before.corefile);
  // The annotation is missing where an earlier run was killed before its restart.
  const restartedAt = (corefile === before.corefile && before.parts.restartedAt) || new Date().toISOString();
  const parts = isWired(corefile) ? { ...recordsMount(recordsConfigmap), restartedAt } : before.parts;
  withOurParts(template, parts);
  return { workload, source, before, after: { corefile, parts }, edit };
}

export async function planUndo(dns: ClusterDns, workload: WorkloadObject): Promise<Change> {
  const { source, before } = await readState(dns, workload);
  const after = { corefile: unwireCorefile(before.corefile), parts: ourPartsOf({}) };
  return { workload, source, before, after, edit: unwireCorefile };
}

export function changesNothing({ before, after }: Change): boolean {
  return isDeepStrictEqual(before, after);
}

export function diffOf(title: string, { workload, source, before, after }: Change): string {
  const template = ({ parts }: State): string =>
    stringify(withOurParts(templateOf(workload), parts), { sortMapEntries: true });
  const diff = (name: string, from: string, to: string): string =>
    from === to
      ? ''
      : createTwoFilesPatch(name, name, from, to, '', '', { context: 3 }).replace(/^(Index:.*\n)?=+\n/, '');
  return (
    diff(`${title} spec.template`, template(before), template(after)) +
    diff(`configmap/${source.name} ${source.key}`, before.corefile, after.corefile)
  );
}

export function stepsByHand({ recordsConfigmap, recordsKey }: RecordsSource): string {
  const { volume, mount } = recordsMount(recordsConfigmap);
  const indented = (text: string): string => text.trimEnd().replace(/^/gm, '    ');
  return [
    'To do it by hand:',
    '1. Add the volume to the pod template, and the mount to its CoreDNS container. Let the pods restart.',
    indented(stringify({ volumes: [volume], volumeMounts: [mount] })),
    '2. Add this to the server block of the zone ".". A server can have one hosts block: move any other, with the',
    '   forward, to a server on a loopback port, and forward to that.',
    indented(hostsBlock(recordsKey).join('\n')),
    '3. Restart one pod, and see that it becomes ready before you restart the others.',
  ].join('\n');
}

async function readState(dns: ClusterDns, workload: WorkloadObject): Promise<Pick<Change, 'source' | 'before'>> {
  const source = corefileSource(templateOf(workload));
  const configMap = await dns.configMap(source.name);
  const corefile = configMap?.data?.[source.key];
  if (corefile === undefined) throw new UserError(`ConfigMap ${quote(source.name)} with key ${source.key} is missing`);
  if (configMap?.immutable) throw new UserError(`ConfigMap ${source.name} is immutable`);
  return { source, before: { corefile, parts: ourPartsOf(templateOf(workload)) } };
}
