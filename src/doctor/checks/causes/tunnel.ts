// Between kube-apiserver and the tunnel server, and from there to the node.
import { orElse } from '../../evidence/evidence.ts';
import { readyTunnelServers, tooFewConnections } from '../tunnel-endpoints.ts';
import { addKubeletPort, hasPort } from '../tunnel-service.ts';
import { type Cause, goError, howUnreachable, httpStatus, isRefused, isTimeout, isUnreachable } from './failure.ts';

const ROWS: readonly Cause[] = [
  {
    reply: isUnreachable,
    when: ({ evidence, node }) =>
      orElse(() => evidence.tunnelService() !== undefined && !hasPort(evidence, node.kubeletPort), false),
    says: ({ node }) => `the tunnel's Service lacks port ${node.kubeletPort}, which its kubelet uses`,
    fix: ({ evidence, node }) => addKubeletPort(evidence, node.kubeletPort),
  },
  {
    reply: isUnreachable,
    when: ({ evidence, works }) =>
      !works.tunnel &&
      orElse(() => evidence.tunnelService() !== undefined && readyTunnelServers(evidence).length === 0, false),
    says: (failure) => `${howUnreachable(failure)}, and no tunnel server is ready`,
    fix: () => 'Fix the check tunnel-endpoints first.',
  },
  {
    reply: isTimeout,
    when: ({ works }) => works.tunnel,
    says: () => 'timeout, though the tunnel works for other nodes, so its link, its agent or its kubelet hangs',
    fix: ({ node, site }) =>
      `Check the network link of ${site === undefined ? node.name : `site ${site}`}, then the tunnel agent and the kubelet on ${node.name}.`,
  },
  {
    reply: isRefused,
    says: () => 'the connection is refused',
    fix: () =>
      "See that the tunnel server listens on the Service's targetPort. If the control plane has no kube-proxy, give the controller --tunnel-address.",
  },
  {
    reply: isTimeout,
    says: () => 'timeout or no route, on the way to the tunnel server or from there to the node',
    fix: ({ node }) =>
      "Let the control plane reach its nameservers and the tunnel's address (without kube-proxy there, give the " +
      `controller --tunnel-address). If it can, check the tunnel server, and the network link of ${node.name}.`,
  },
  {
    reply: goError(/HTTP response to HTTPS client|does not look like a TLS handshake/),
    says: ({ node }) => `port ${node.kubeletPort} leads to the tunnel server's port for HTTP`,
    fix: ({ node }) => `Send port ${node.kubeletPort} of the tunnel's Service to the server's port for HTTPS.`,
  },
  {
    reply: goError(/EOF$|connection reset/),
    says: () =>
      'the connection is closed with no reply: the tunnel server has crashed, or a load balancer has no backend',
    fix: () => "Read the tunnel server's log, with --previous too, and check any load balancer in front of it.",
  },
  {
    reply: httpStatus(400),
    says: () => 'the tunnel server refuses the call, as it does if it cannot find the pod, the node or its InternalIP',
    fix: ({ node }) =>
      `See that ${node.name} has an InternalIP, and look in the tunnel server's log for errors in reading pods and nodes.`,
  },
  {
    reply: httpStatus(503),
    when: ({ evidence }) => orElse(() => tooFewConnections(evidence) !== undefined, false),
    says: () => 'the tunnel has no connection to it, since --server-count is too low or its agent is down',
    fix: ({ evidence }) => tooFewConnections(evidence)?.fix ?? '',
  },
  {
    reply: httpStatus(503),
    says: () => 'the tunnel has no connection to it: its agent is not connected, or its kubelet does not answer',
    fix: ({ node, site }) =>
      `Start the tunnel agent on ${node.name}, and see that ${site === undefined ? 'it' : `site ${site}`} can reach the tunnel server. If the agent is connected, see that the kubelet runs and has a serving certificate.`,
  },
  {
    reply: httpStatus(404),
    says: () => "a kubelet answers that does not know the node's pod: it has just started, or it is another machine's",
    fix: ({ node }) =>
      `If it lasts, start the kubelet of ${node.name} with a --node-ip that no other machine in its network has, and see that /etc/hosts on the control-plane hosts does not name it.`,
  },
];

export const TUNNEL_CAUSES = ROWS.map((row): Cause => ({ ...row, route: 'tunnel' }));
