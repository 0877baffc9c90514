// A node that kube-apiserver dials at the node's own address.
import { EDGE_LABEL, POOL_LABEL } from '../../../inspect/openyurt/openyurt.ts';
import type { ExaminedNode } from '../../evidence/nodes.ts';
import { kubectl } from '../../fixes/fixes.ts';
import { listed } from '../check.ts';
import { type Cause, type Failure, howUnreachable, httpStatus, isUnreachable } from './failure.ts';

const ROWS: readonly Cause[] = [
  {
    reply: isUnreachable,
    when: ({ evidence, node }) => evidence.settings.profile === 'raven' || node.controlPlane,
    says: howUnreachable,
    fix: startKubelet,
  },
  {
    reply: isUnreachable,
    when: ({ node }) => !node.labelledCloud,
    says: (failure) =>
      `${howUnreachable(failure)} at its own address: it is an edge node that lacks its label, or its kubelet is down`,
    fix: (failure) => `If it is in the cloud: ${startKubelet(failure)} ${labelAsEdge(failure)}`,
  },
  {
    reply: isUnreachable,
    says: (failure) =>
      `${howUnreachable(failure)} at its own address: its kubelet is down, or it is an edge node that is labelled as a cloud node`,
    fix: (failure) => `${startKubelet(failure)} ${labelAsEdge(failure)}`,
  },
  {
    reply: httpStatus(404),
    when: (failure) => sharers(failure).length > 0,
    says: (failure) =>
      `another machine's kubelet answers, since it shares its address with ${listed(sharers(failure).map(({ name }) => name))}`,
    fix: (failure) => `${giveOwnAddress(failure)} ${labelAsEdge(failure)}`,
  },
  {
    reply: httpStatus(404),
    says: () => "a kubelet answers that does not know the node's pod, so it is likely another machine's",
    fix: (failure) =>
      `${giveOwnAddress(failure)} See that /etc/hosts on the control-plane hosts does not name it. ${labelAsEdge(failure)}`,
  },
  {
    reply: httpStatus(503),
    says: () => 'the tunnel seems to answer in its place, though it is not tunnelled',
    fix: (failure) =>
      `See that neither /etc/hosts on the control-plane hosts nor a stale DNS replica gives ${failure.node.name} the ` +
      "tunnel's address. In iptables mode, see that no edge node has the same --node-ip.",
  },
];

export const DIRECT_CAUSES = ROWS.map((row): Cause => ({ ...row, route: 'direct' }));

function sharers({ evidence, node }: Failure): ExaminedNode[] {
  const { allNodes, tunnel } = evidence.state();
  const shares = (other: ExaminedNode): boolean => other.addresses.some((address) => node.addresses.includes(address));
  return allNodes.filter((other) => other !== node && !tunnel.carries(other) && shares(other));
}

function startKubelet({ node }: Failure): string {
  return `Start the kubelet of ${node.name}, and open its port ${node.kubeletPort} to the control plane.`;
}

function giveOwnAddress({ node }: Failure): string {
  return `Start the kubelet of ${node.name} with --node-ip set to an address that only this machine has.`;
}

/** Never a bare command: it would cut off a node that is in the cloud. */
function labelAsEdge({ evidence, node }: Failure): string {
  const { edgeSelector, profile } = evidence.settings;
  if (profile === 'raven') return "If it is an edge node, it needs Raven's proxy: see tunnel-service.";
  if (edgeSelector.text !== `${EDGE_LABEL}=true`) {
    return `If it is an edge node, give it labels that match --edge-selector (${edgeSelector.text}).`;
  }
  const label = kubectl(evidence, undefined, 'label', `node/${node.name}`, `${EDGE_LABEL}=true`, '--overwrite');
  return `If it is an edge node, from OpenYurt 1.7 set its label ${POOL_LABEL} to an Edge pool; before that, run: ${label}`;
}
