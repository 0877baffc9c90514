// Why a call to a kubelet failed. The first row that fits wins, so a narrow row stands above a wider one.
import { CERTIFICATE_CAUSES } from './certificates.ts';
import { DIRECT_CAUSES } from './direct.ts';
import type { Cause, Failure } from './failure.ts';
import { NAME_CAUSES } from './names.ts';
import { RAVEN_CAUSES } from './raven.ts';
import { TUNNEL_CAUSES } from './tunnel.ts';

const CAUSES = [...NAME_CAUSES, ...CERTIFICATE_CAUSES, ...RAVEN_CAUSES, ...TUNNEL_CAUSES, ...DIRECT_CAUSES];

const UNKNOWN: Cause = {
  reply: () => true,
  says: () => 'the reply does not show that its kubelet was reached',
  fix: ({ node, route }) =>
    `Look for that text in the logs of kube-apiserver${route === 'tunnel' ? ', the tunnel server' : ''} and the kubelet of ${node.name}.`,
};

export function causeOf(failure: Failure): Cause {
  const fits = ({ reply, route = failure.route, when }: Cause): boolean =>
    route === failure.route && reply(failure.reply) && (!when || when(failure));
  return CAUSES.find(fits) ?? UNKNOWN;
}
