import { canonicalAddress } from '../../../lib/addresses.ts';
import { truncate } from '../../../lib/text.ts';
import { KUBELET_CA_FLAG } from '../../../topology/apiserver.ts';
import { KUBELET_PORT } from '../../../topology/openyurt.ts';
import { type KubeletCall, refusesCertificate } from '../evidence/calls.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { dialledName, type ExaminedNode } from '../evidence/nodes.ts';
import { type Check, type Finding, fail, listed, skip } from './check.ts';
import { setupApiServer } from './fixes.ts';
import { ourNameservers } from './shared.ts';

// kube-apiserver has no code for a failed call to a kubelet: all that comes back is the text of Go's error.
const LOOKUP = /lookup \S+.*/;
const NAMESERVER = /lookup \S+ on \[?([\da-f.:]+?)\]?:53: /;
const CERTIFICATE = /(x509|tls): .*/;
const DIALLED = /dial tcp \[?([\da-f.:]+?)\]?:\d+: /;
const CALLED_HOST = /"https:\/\/\[?([^/"\]]+?)\]?:\d+\//;

export const kubeletReach: Check = {
  id: 'kubelet-reach',
  skipReason: ({ kubeletCalls }) => (kubeletCalls().length > 0 ? undefined : 'No node is Ready.'),
  probes: [(evidence) => evidence.kubeletCalls().map((call) => judgeCall(call, evidence)), noEdgeNodeCalled],
  passed({ kubeletCalls, state }): string {
    const names = kubeletCalls().map(({ node }) => `${node.name}${state().tunnel.carries(node) ? ' (tunnelled)' : ''}`);
    return `kube-apiserver reaches the kubelet of ${listed(names)}.`;
  },
};

function noEdgeNodeCalled({ kubeletCalls, state }: Evidence): Finding | undefined {
  const { nodes, tunnel } = state();
  if (!nodes.some(tunnel.carries) || kubeletCalls().some(({ node }) => tunnel.carries(node))) return undefined;
  return skip('No tunnelled node is Ready, so the tunnel was not tried.');
}

function judgeCall(call: KubeletCall, evidence: Evidence): Finding | undefined {
  const { node, by, result } = call;
  const tunnelled = evidence.state().tunnel.carries(node);
  const cannot = (cause: string, fix: string): Finding =>
    fail(`kube-apiserver cannot reach ${node.name}${node.offline ? ', which is not Ready' : ''}: ${cause}.`, fix);
  const nameservers = orElse(() => ourNameservers(evidence), []);
  const [nameserver] = nameservers;
  const allowTraffic = tunnelled
    ? "Let the control plane reach the tunnel's address (without kube-proxy there, give the controller --tunnel-address), and see that the tunnel server runs."
    : `Start the kubelet of ${node.name}, and open its port ${KUBELET_PORT} to the control plane.`;

  if (result.kind === 'not-called') return skip(`${node.name} was not called: ${result.why}.`);
  if (result.kind === 'timeout') {
    const orDns = 'If that is so, see that its nameservers answer.';
    return cannot(`timeout, with no answer in ${result.seconds} s`, `${allowTraffic} ${orDns}`);
  }
  if (result.kind !== 'error') return undefined;

  const { text, status } = result;
  const detail = (pattern: RegExp): string => truncate(pattern.exec(text)?.[0] ?? text, 200);
  if (LOOKUP.test(text)) return cannot(`DNS fails (${detail(LOOKUP)})`, lookupFix(text, nameservers));
  const wrongRoute = judgeRoute(text, node, evidence);
  if (wrongRoute) return cannot(wrongRoute.cause, wrongRoute.fix ?? setupApiServer(undefined, nameserver));
  if (refusesCertificate(call)) {
    return cannot(
      `it refuses the certificate (${detail(CERTIFICATE)})`,
      tunnelled
        ? setupApiServer(undefined, nameserver, '--kubelet-ca=remove')
        : `Give the kubelet of ${node.name} a certificate for its Hostname from the CA in --${KUBELET_CA_FLAG}.`,
    );
  }
  if (/connection refused/.test(text))
    return cannot(`the connection is refused (${detail(/dial tcp.*/)})`, allowTraffic);
  if (/timeout|timed out|no route to host|unreachable/.test(text))
    return cannot(`timeout or no route (${detail(/dial tcp.*/)})`, allowTraffic);
  if (status === 401 || status === 403 || CERTIFICATE.test(text)) {
    return cannot(
      `its client certificate is not accepted (${detail(CERTIFICATE)})`,
      "Give kube-apiserver a --kubelet-client-certificate from the kubelets' client CA, for a user with the ClusterRole system:kubelet-api-admin.",
    );
  }
  // Only a kubelet says that a container has not started.
  if (by === 'log' && status === 400) return undefined;
  if (by === 'proxy' && (status === 400 || (tunnelled && node.hostname !== undefined))) {
    return skip(`${node.name} has no running pod in kube-system, and cannot be called without one (${detail(/.*/)}).`);
  }
  if (status === 404) {
    return cannot(
      "a kubelet answers that does not know the node's pod, so it is another machine's",
      `Remove ${node.name} from /etc/hosts on the control-plane hosts, and correct the node's edge label.`,
    );
  }
  const agent = `Start the tunnel agent on ${node.name}, and see that it can reach the tunnel server.`;
  return tunnelled
    ? cannot(`the tunnel has no connection to it (HTTP ${status} ${detail(/.*/)})`, agent)
    : cannot(
        `HTTP ${status} ${detail(/.*/)}`,
        `Read the kubelet's log on ${node.name}, and remove the node from /etc/hosts on the control-plane hosts.`,
      );
}

function lookupFix(text: string, ours: readonly string[]): string {
  const asked = NAMESERVER.exec(text)?.[1] ?? '';
  if (!ours.includes(asked)) return setupApiServer(undefined, ours[0]);
  return /no such host|misbehaving/.test(text)
    ? `Have every DNS replica behind ${asked} serve the node's Hostname: the checks above say what is missing.`
    : `Let the control plane reach our DNS at ${asked}, port 53: it needs kube-proxy there, and a ready replica.`;
}

/** Whether the call went to another address than the plan's, and why. */
function judgeRoute(
  text: string,
  node: ExaminedNode,
  { state }: Evidence,
): { cause: string; fix?: string } | undefined {
  const name = dialledName(node);
  const planned = state().plan.records.records.get(name);
  const dialled = canonicalAddress(DIALLED.exec(text)?.[1] ?? '');
  if (!planned || dialled === undefined || planned.includes(dialled)) return undefined;
  if (canonicalAddress(CALLED_HOST.exec(text)?.[1] ?? '') !== undefined) {
    return { cause: `it dials ${dialled} without DNS, since it does not prefer Hostname` };
  }
  return {
    cause: `it resolves ${name} to ${dialled} and not ${planned.join(', ')}, so /etc/hosts or another DNS server answers first`,
    fix: `Remove ${name} from /etc/hosts on the control-plane hosts and restart kube-apiserver; if it is not there, run "setup apiserver" on them.`,
  };
}
