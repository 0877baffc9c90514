import { findYurt } from '../../../inspect/openyurt/openyurt.ts';
import { AGENT_SERVICE, agentPort, derivedAddress, isPublic } from '../../../inspect/openyurt/tunnel-agent.ts';
import { flagValue } from '../../../inspect/pods/command-line.ts';
import { withPort } from '../../../lib/addresses.ts';
import { quote } from '../../../lib/text.ts';
import { type Evidence, orElse } from '../../evidence/evidence.ts';
import type { ExaminedNode } from '../../evidence/nodes.ts';
import { type Check, type Finding, skip, warn } from '../check.ts';

const ADDRESS_FLAG = 'tunnelserver-addr';
/** The one in OpenYurt's own manifests. */
const USUAL_NODE_PORT = 31008;

export const agentAddress: Check = {
  id: 'agent-address',
  subject: () => `service/${AGENT_SERVICE}`,
  skipReason: ({ settings }) => (settings.profile === 'raven' ? "Raven's agents use its Gateways." : undefined),
  probes: [judgeAddress],
};

function judgeAddress({ workloads, services, state }: Evidence): Finding {
  const agent = findYurt('agent', workloads());
  const given = agent && flagValue(agent.container, ADDRESS_FLAG);
  if (given) return { status: 'pass', message: `The agents connect to ${quote(given)}, from --${ADDRESS_FLAG}.` };
  const service = services().find(({ metadata }) => metadata?.name === AGENT_SERVICE);
  if (!agent && !service) return skip(`There is no tunnel agent, and no Service ${AGENT_SERVICE}.`);

  const cloudNodes = (): ExaminedNode[] => state().allNodes.filter((node) => node.labelledCloud);
  const target = service && derivedAddress(service, () => cloudNodes().flatMap((node) => node.internalAddresses));
  const message = target
    ? `The agents connect to ${withPort(target.address, target.port)}, ${target.source}.`
    : `The agents find no address in Service ${AGENT_SERVICE}.`;
  if (target?.isPublic) return { status: 'pass', message };

  const host =
    orElse(cloudNodes, [])
      .flatMap((node) => node.externalAddresses)
      .find(isPublic) ?? 'PUBLIC_IP';
  const port = (service && agentPort(service)?.nodePort) ?? USUAL_NODE_PORT;
  const fix =
    `Start the agents with --${ADDRESS_FLAG}=${withPort(host, port)}, write nodePort: ${port} for the port tcp ` +
    `in the manifest of Service ${AGENT_SERVICE}, and add ${host} to the tunnel server's --cert-ips.`;
  return warn('agent-address', message, fix);
}
