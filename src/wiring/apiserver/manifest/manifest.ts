// Patches the text of kube-apiserver's static pod, and takes the patch out again.
import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import {
  ADDRESS_TYPES_FLAG,
  isScripted,
  KUBELET_CA_FLAG,
  nameserversOf,
  preferredAddressTypes,
} from '../../../inspect/apiserver/apiserver.ts';
import { UserError } from '../../../lib/errors.ts';
import { faultOf } from '../../../lib/schema.ts';
import { quote, splitList } from '../../../lib/text.ts';
import { OTHER_WAYS, Refusal } from '../causes.ts';
import { onlyDocument, parseDocuments } from '../yaml/parse.ts';
import { rewriteYaml } from '../yaml/rewrite.ts';
import { planResolver, type ResolverChoice, type ResolverPlan } from './resolver.ts';
import { layoutBetween, recordOf, restoreLayout, type UndoRecord, withRecord } from './undo-record.ts';
import { checkListLengths, containerOf, revertWiring, type Wiring, wiringOf, withWiring } from './wiring.ts';

const KUBELET_CA_CHOICE = `it sets --${KUBELET_CA_FLAG}, so kube-apiserver checks that a kubelet's certificate names its node.
The tunnel server answers for edge nodes with a certificate of its own, so kubectl logs and exec would fail with x509 errors.
Without the flag they work and stay encrypted, but kube-apiserver verifies no kubelet, in the cloud either:
whoever can intercept that traffic can impersonate one. Nothing was changed. Choose one:
  --kubelet-ca remove   take the flag out; --undo puts it back
  --kubelet-ca keep     leave it, since your tunnel's certificate names the nodes and is signed by that CA`;

/** A flag and its value in one argument, with a space between them. There is no shell to split it. */
const JOINED_FLAG = new RegExp(`^--(${ADDRESS_TYPES_FLAG}|${KUBELET_CA_FLAG})\\s`);

const listOf = (item: z.ZodMiniType): z.ZodMiniType => z.nullish(z.array(item));
const argument = z.union([z.string(), z.number(), z.boolean()]);

/** Only the fields that we read. */
const podSchema = z.object({
  metadata: z.object({ annotations: z.nullish(z.record(z.string(), z.unknown())) }),
  spec: z.object({
    containers: z.array(
      z.object({
        image: z.nullish(z.string()),
        command: listOf(argument),
        args: listOf(argument),
        env: listOf(z.object({ name: z.string(), value: z.nullish(z.string()) })),
        volumeMounts: listOf(z.object({ mountPath: z.string() })),
      }),
    ),
    hostAliases: listOf(z.object({ ip: z.nullish(z.string()), hostnames: listOf(z.string()) })),
    dnsPolicy: z.nullish(z.string()),
    dnsConfig: z.nullish(
      z.object({
        nameservers: listOf(z.string()),
        searches: listOf(z.string()),
        options: listOf(z.object({ name: z.string(), value: z.nullish(z.string()) })),
      }),
    ),
  }),
});

interface PatchChoice extends ResolverChoice {
  readonly kubeletCa?: 'remove' | 'keep';
}

export interface Patched extends Omit<ResolverPlan, 'resolver'> {
  readonly text: string;
  /** The pod as it is without our changes. */
  readonly original: V1Pod;
  /** The nameservers in the manifest as it is now, which an earlier run may have wired. */
  readonly currentNameservers: readonly string[];
  readonly record: UndoRecord;
}

/** The errors thrown in this file complete the sentence "The manifest cannot be used: ...". */
export function parsePod(text: string): V1Pod {
  const { data } = onlyDocument(parseDocuments(text));
  if (!z.object({ kind: z.literal('Pod') }).safeParse(data).success) throw new UserError('its kind is not "Pod"');
  const { error } = podSchema.safeParse(data);
  if (error) throw new UserError(`its ${faultOf(error)}`);
  containerOf(data as V1Pod);
  return data as V1Pod;
}

export function patchManifest(text: string, choice: PatchChoice): Patched {
  const current = parsePod(text);
  // Start from the original, so that a new nameserver replaces the old one and --undo still restores the original.
  const originalText = revertManifest(text);
  const original = parsePod(originalText);
  const container = containerOf(original);
  const before = wiringOf(original);
  if (isScripted(container) || !(container.command?.length || container.args?.length)) {
    throw new UserError(
      `kube-apiserver's flags are not listed in command or args, but in a script or the image. List them there, or ${OTHER_WAYS}`,
    );
  }
  const joined = [container.command, container.args].flat().find((text) => JOINED_FLAG.test(String(text)));
  if (joined) throw new UserError(`kube-apiserver would not start with ${quote(joined)}. Put = in place of the space`);
  if (wiringOf(current).kubeletCa && !choice.kubeletCa) throw new Refusal('kubelet_ca', KUBELET_CA_CHOICE);

  // What an earlier run dropped stays out, also once its Service is gone and nothing tells what it was.
  const currentNameservers = nameserversOf(current);
  const obsolete = [
    ...choice.obsolete,
    ...nameserversOf(original).filter((address) => !currentNameservers.includes(address)),
  ];
  const { resolver, ...leftOut } = planResolver(before, { ...choice, obsolete });
  const after: Wiring = {
    addressTypes: [...new Set(['Hostname', ...splitList(preferredAddressTypes(container).join())])],
    kubeletCa: choice.kubeletCa === 'keep' ? before.kubeletCa : undefined,
    ...resolver,
  };
  checkListLengths(after);
  const record: UndoRecord = { version: 1, before, after };
  const result = { original, currentNameservers, record, ...leftOut };
  // Any change to the file would restart kube-apiserver.
  if (isDeepStrictEqual(wiringOf(current), after)) return { ...result, text };

  const wired = withWiring(original, after);
  const draft = rewriteYaml(originalText, withRecord(wired, record));
  const layout = layoutBetween(revertManifest(draft), originalText);
  return { ...result, text: layout ? rewriteYaml(originalText, withRecord(wired, { ...record, layout })) : draft };
}

/** A text that we never patched comes back as it is. */
export function revertManifest(text: string): string {
  const pod = parsePod(text);
  const record = recordOf(pod);
  if (!record) return text;
  const reverted = withWiring(pod, revertWiring(wiringOf(pod), record.before, record.after));
  return restoreLayout(rewriteYaml(text, withRecord(reverted, undefined)), record.layout);
}
