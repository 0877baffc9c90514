// The names that kube-apiserver needs. The kubelet deletes its mirror pod at each change of the manifest, and it needs
// them most just then. So they outlive the pod, and are stored beside the records. docs/formats.md has the format.
import { isHostName } from '../../lib/names.ts';
import type { PlanSettings } from '../settings.ts';
import type { ApiServerFacts, NeededName, Snapshot } from '../snapshot.ts';

const LINE = /^apiserver (\S+) (host|search) (\S+)$/gm;
/** kubeadm's default issuer of tokens, which nobody looks up. */
const ISSUER = /^kubernetes\.default\.svc(\.|$)/;
/** An object's annotations may take 256 KiB in all, and a write that is refused for them would hold up the records. */
const MAX_ANNOTATION_LENGTH = 64 * 1024;

function controlPlaneOf({ nodes }: Snapshot): Set<string> {
  return new Set(nodes.filter((node) => node.controlPlane).map((node) => node.name));
}

/** Any kubelet can create a mirror pod on its own node, so only the pods on control-plane nodes count. */
export function trustedApiServers(snapshot: Snapshot, controlPlane = controlPlaneOf(snapshot)): ApiServerFacts[] {
  const { apiServersByComponent = [], apiServersByApp = [] } = snapshot;
  const pods = [...apiServersByComponent, ...apiServersByApp].filter((pod) => controlPlane.has(pod.nodeName));
  // A pod may have both labels.
  return [...new Map(pods.map((pod) => [pod.name, pod])).values()];
}

/** Those of each pod, and for a control-plane node that has no kube-apiserver now, all that is known of its last one. */
export function findNeededNames(snapshot: Snapshot, settings: PlanSettings): NeededName[] {
  if (!settings.discoverProtectedNames) return [];
  const controlPlane = controlPlaneOf(snapshot);
  const pods = trustedApiServers(snapshot, controlPlane);
  const current = pods.flatMap(({ nodeName: node, hosts, searchDomains }): NeededName[] => [
    ...hosts.map((name) => ({ node, kind: 'host' as const, name })),
    ...searchDomains.map((name) => ({ node, kind: 'search' as const, name })),
  ]);
  // Another program may have kube-apiserver's label, and a script may hide kube-apiserver's name.
  const served = new Set(pods.filter((pod) => pod.recognized || pod.hosts.length > 0).map((pod) => pod.nodeName));
  const former = [...(snapshot.neededBefore ?? []), ...parseNeededNames(snapshot.output?.neededNames ?? '')].filter(
    ({ node }) => controlPlane.has(node) && !served.has(node),
  );
  return [...new Map([...current, ...former].map((needed) => [lineOf(needed), needed])).values()];
}

/** What to store in the ConfigMap. It is empty on a usual cluster, whose ConfigMap is then adopted with no write. */
export function neededNamesAnnotation(needed: readonly NeededName[], protectsOthers: boolean): string {
  // A search domain matters only after a protected name.
  const matters = ({ kind, name }: NeededName): boolean => (kind === 'host' ? !ISSUER.test(name) : protectsOthers);
  const text = needed.some(matters) ? formatNeededNames(needed) : '';
  return text.slice(0, text.lastIndexOf('\n', MAX_ANNOTATION_LENGTH) + 1);
}

export function formatNeededNames(needed: readonly NeededName[]): string {
  return needed.map(lineOf).sort().join('');
}

/** Other lines are skipped. */
export function parseNeededNames(text: string): NeededName[] {
  return [...text.matchAll(LINE)].flatMap(([, node = '', kind, name = '']) =>
    isHostName(name) ? { node, kind: kind as NeededName['kind'], name } : [],
  );
}

function lineOf({ node, kind, name }: NeededName): string {
  return `apiserver ${node} ${kind} ${name}\n`;
}
