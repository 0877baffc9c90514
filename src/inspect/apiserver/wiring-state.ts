// What the agents report of their hosts, in a ConfigMap with one key for each Node. Every later release must read it.
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { PRODUCT } from '../../lib/product.ts';
import { printable, truncate } from '../../lib/text.ts';

export const WIRING_MODES = ['auto', 'undo'] as const;
export type WiringMode = (typeof WIRING_MODES)[number];

/** On the ConfigMap: the mode that the chart asks for. */
const MODE_ANNOTATION = `${PRODUCT}/wiring`;
const MAX_MESSAGE_LENGTH = 2_000;

const reportSchema = z.object({
  version: z.literal(1),
  mode: z.enum(WIRING_MODES),
  retry: z.int(),
  state: z.enum(['wired', 'unwired', 'waiting', 'refused', 'restored']),
  reason: z.string().check(z.regex(/^[a-z_]{0,40}$/)),
  message: z.string(),
  /** Whether the other hosts must stop, because a change has failed on this one. */
  halts: z.boolean(),
  /** When another program last changed the host's static pods, in milliseconds since 1970. */
  changedAt: z.number(),
  /** Of the host's kube-apiserver. */
  port: z.optional(z.int().check(z.gte(1), z.lte(65_535))),
});

export type HostReport = z.infer<typeof reportSchema>;
/** `wired` and `unwired` are the goals, and have no reason. `refused` and `restored` need a person. */
export type WiringStatus = Pick<HostReport, 'state' | 'reason' | 'message'>;

export interface WiringReports {
  readonly mode: string | undefined;
  /** By the Node's name. One that cannot be read is left out. */
  readonly byNode: Readonly<Record<string, HostReport>>;
}

const NO_AGENT: WiringStatus = {
  state: 'waiting',
  reason: 'no_agent',
  message: "No agent has reported from this host yet. If that lasts, describe the agent's pod there.",
};
const NO_STATIC_POD: WiringStatus = {
  state: 'refused',
  reason: 'no_static_pod',
  message: 'kube-apiserver is not a static pod on this host. See "Other ways to run kube-apiserver" in docs/setup.md.',
};

export function wiringReports({ metadata, data = {} }: V1ConfigMap): WiringReports {
  const entries = Object.entries(data).flatMap(([node, text]) => {
    const report = parseReport(text);
    return report ? [[node, report] as const] : [];
  });
  return { mode: metadata?.annotations?.[MODE_ANNOTATION], byNode: Object.fromEntries(entries) };
}

/**
 * The state of each of the control-plane Nodes, so that a host that has left counts no more. The messages are safe to
 * print. `withStaticPod` names the Nodes that have a kube-apiserver pod, where that is known.
 */
export function hostWirings(
  { mode, byNode }: WiringReports,
  controlPlaneNodes: readonly string[],
  withStaticPod?: readonly string[],
): (WiringStatus & { readonly node: string })[] {
  return controlPlaneNodes.toSorted().map((node) => {
    const report = Object.hasOwn(byNode, node) ? byNode[node] : undefined;
    if (!report && withStaticPod?.includes(node) === false) return { node, ...NO_STATIC_POD };
    if (!report || (mode !== undefined && report.mode !== mode)) return { node, ...NO_AGENT };
    const { state, reason, message } = report;
    return { node, state, reason, message: printable(truncate(message, MAX_MESSAGE_LENGTH)) };
  });
}

function parseReport(text: string): HostReport | undefined {
  try {
    return reportSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
