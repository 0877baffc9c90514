// The few settings of kube-apiserver's pod that decide how it finds a kubelet.
import { isDeepStrictEqual } from 'node:util';
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import {
  ADDRESS_TYPES_FLAG,
  apiServerContainer,
  KUBELET_CA_FLAG,
  preferredAddressTypes,
} from '../../../inspect/apiserver/apiserver.ts';
import { flagUses, flagValue } from '../../../inspect/pods/command-line.ts';
import { UserError } from '../../../lib/errors.ts';

/** Kubernetes allows 32 search domains, and the other lists are shorter. Editing one takes quadratic time. */
const MAX_LIST_LENGTH = 100;

const strings = z.optional(z.array(z.string()).check(z.maxLength(MAX_LIST_LENGTH)));

/** What the pod does not set is undefined. The undo record stores this, so its shape is a released format. */
export const wiringSchema = z.object({
  addressTypes: strings,
  kubeletCa: z.optional(z.string()),
  dnsPolicy: z.optional(z.string()),
  nameservers: strings,
  searches: strings,
  /** As written in resolv.conf, such as `ndots:0`. */
  options: strings,
});

export type Wiring = z.infer<typeof wiringSchema>;

export function containerOf(pod: V1Pod): V1Container {
  const container = apiServerContainer(pod);
  if (!container) throw new UserError('it has no kube-apiserver container');
  return container;
}

export function wiringOf(pod: V1Pod): Wiring {
  const container = containerOf(pod);
  const { dnsPolicy, dnsConfig } = pod.spec ?? {};
  const hasTypes = flagUses(container, ADDRESS_TYPES_FLAG).length > 0;
  return checkListLengths({
    addressTypes: hasTypes ? [...new Set(preferredAddressTypes(container))] : undefined,
    kubeletCa: flagValue(container, KUBELET_CA_FLAG),
    dnsPolicy: dnsPolicy ?? undefined,
    nameservers: nonEmpty(dnsConfig?.nameservers),
    searches: nonEmpty(dnsConfig?.searches),
    options: nonEmpty(dnsConfig?.options?.map(({ name = '', value }) => (value ? `${name}:${value}` : name))),
  });
}

export function checkListLengths(wiring: Wiring): Wiring {
  const [list] =
    Object.entries(wiring).find(([, value]) => Array.isArray(value) && value.length > MAX_LIST_LENGTH) ?? [];
  if (list)
    throw new UserError(`kube-apiserver's ${list} would have more than the limit of ${MAX_LIST_LENGTH} entries`);
  return wiring;
}

/** A copy of the pod, changed only where its wiring differs. */
export function withWiring(original: V1Pod, wiring: Wiring): V1Pod {
  const pod = structuredClone(original);
  const current = wiringOf(pod);
  const differs = (key: keyof Wiring): boolean => !isDeepStrictEqual(current[key], wiring[key]);
  if (differs('addressTypes')) setFlag(containerOf(pod), ADDRESS_TYPES_FLAG, wiring.addressTypes?.join(','));
  if (differs('kubeletCa')) setFlag(containerOf(pod), KUBELET_CA_FLAG, wiring.kubeletCa);
  if (pod.spec && differs('dnsPolicy')) pod.spec.dnsPolicy = wiring.dnsPolicy;
  if (pod.spec && (differs('nameservers') || differs('searches') || differs('options'))) {
    const { nameservers, searches } = wiring;
    const options = wiring.options?.map((option) => option.split(':')).map(([name, value]) => ({ name, value }));
    pod.spec.dnsConfig = (nameservers ?? searches ?? options) && { nameservers, searches, options };
  }
  return withoutUndefined(pod);
}

/** Takes out what was added between `before` and `after`, puts back what was removed, and keeps later edits. */
export function revertWiring(current: Wiring, before: Wiring, after: Wiring): Wiring {
  const value = (key: 'kubeletCa' | 'dnsPolicy'): string | undefined =>
    current[key] === after[key] ? before[key] : current[key];
  const list = (key: 'addressTypes' | 'nameservers' | 'searches' | 'options'): string[] | undefined => {
    if (isDeepStrictEqual(current[key], after[key])) return before[key];
    const kept = without(current[key], without(after[key], before[key]));
    return nonEmpty([...kept, ...without(without(before[key], after[key]), kept)]);
  };
  const nameservers = list('nameservers');
  const dnsPolicy = value('dnsPolicy');
  return {
    addressTypes: withHostnameBack(list('addressTypes'), before.addressTypes),
    kubeletCa: value('kubeletCa'),
    // The kubelet refuses a pod that has this policy and no nameserver.
    dnsPolicy: dnsPolicy === 'None' && !nameservers ? undefined : dnsPolicy,
    nameservers: nameservers?.slice(0, MAX_NAMESERVERS),
    searches: list('searches'),
    options: list('options'),
  };
}

/** The resolver's limit. The kubelet refuses a pod with more. */
export const MAX_NAMESERVERS = 3;

export function nonEmpty(list: string[] | null | undefined): string[] | undefined {
  return list?.length ? list : undefined;
}

export function withoutUndefined<T>(data: T): T {
  return JSON.parse(JSON.stringify(data)) as T;
}

/** A list that was edited since still has Hostname where we put it, and would need the DNS that --undo takes away. */
function withHostnameBack(types: string[] | undefined, before: readonly string[] = []): string[] | undefined {
  if (types?.[0] !== 'Hostname' || !before.includes('Hostname')) return types;
  const earlier = before.slice(0, before.indexOf('Hostname'));
  const others = types.slice(1);
  return others.toSpliced(others.findLastIndex((type) => earlier.includes(type)) + 1, 0, 'Hostname');
}

function without(list: readonly string[] = [], unwanted: readonly string[] = []): string[] {
  return list.filter((entry) => !unwanted.includes(entry));
}

/** Leaves one use of the flag, where the last one was, or none if `value` is undefined. */
function setFlag(container: V1Container, name: string, value: string | undefined): void {
  const uses = flagUses(container, name);
  if (value !== undefined) {
    const [flag, separateValue] = uses.pop()?.words ?? [];
    const argument = separateValue ?? flag;
    const list = container[argument?.list ?? (container.args?.length ? 'args' : 'command')] ?? [];
    list[argument?.index ?? list.length] = separateValue ? value : `--${name}=${value}`;
  }
  for (const { list, index } of uses.flatMap((use) => use.words).reverse()) container[list]?.splice(index, 1);
  if (uses.length > 0 && container.args?.length === 0) container.args = undefined;
}
