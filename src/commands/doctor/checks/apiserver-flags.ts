import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { quote } from '../../../lib/text.ts';
import {
  ADDRESS_TYPES_FLAG,
  apiServerContainer,
  isScripted,
  KUBELET_CA_FLAG,
  preferredAddressTypes,
  UNDO_ANNOTATION,
} from '../../../topology/apiserver.ts';
import { flagValue } from '../../../topology/command-line.ts';
import { refusesCertificate } from '../evidence/calls.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { type Check, count, type Finding, fail, skip, warn } from './check.ts';
import { setupApiServer } from './fixes.ts';
import { iptablesHosts, ourNameservers, titleOfApiServer, whySkipApiServers } from './shared.ts';

export const apiserverFlags: Check = {
  id: 'apiserver-flags',
  skipReason: whySkipApiServers,
  probes: [(evidence) => evidence.apiServers().flatMap((pod) => judgeFlags(pod, evidence))],
  passed: ({ apiServers }) =>
    `Hostname comes first, and no kubelet CA refuses the tunnel, in ${count(apiServers().length, 'kube-apiserver pod')}.`,
};

function judgeFlags(pod: V1Pod, evidence: Evidence): (Finding | undefined)[] {
  const container = apiServerContainer(pod);
  if (!container || isScripted(container)) {
    return [skip(`The flags of ${titleOfApiServer(pod)} are not in its pod's command line.`)];
  }
  return [kubeletCa(pod, container, evidence), hostnameNotFirst(pod, container, evidence)];
}

function kubeletCa(pod: V1Pod, container: V1Container, evidence: Evidence): Finding | undefined {
  if (flagValue(container, KUBELET_CA_FLAG) === undefined) return undefined;
  const hasCa = `${titleOfApiServer(pod)} has --${KUBELET_CA_FLAG}`;
  // Setup leaves the flag only for those who say that their tunnel's certificate names the nodes. A call tells.
  if (pod.metadata?.annotations?.[UNDO_ANNOTATION] !== undefined) {
    const calls = orElse(evidence.kubeletCalls, []).filter(({ node }) => evidence.state().tunnel.carries(node));
    if (!calls.some(refusesCertificate)) {
      if (calls.some(({ result }) => result.kind === 'answered')) return undefined;
      return skip(`${hasCa}, and no call through the tunnel showed whether it accepts the tunnel's certificate.`);
    }
  }
  return fail(
    `${hasCa}, and so refuses the tunnel's certificate, which names no edge node.`,
    setUp(pod, evidence, '--kubelet-ca=remove'),
  );
}

function hostnameNotFirst(pod: V1Pod, container: V1Container, evidence: Evidence): Finding | undefined {
  const [first = ''] = preferredAddressTypes(container);
  if (first === 'Hostname') return undefined;
  const fault = `${titleOfApiServer(pod)} has ${quote(first)} before Hostname in --${ADDRESS_TYPES_FLAG}`;
  const fix = setUp(pod, evidence);
  return iptablesHosts(evidence).includes(pod.spec?.nodeName ?? '')
    ? warn(`${fault}, and reaches edge nodes only while the tunnel server runs on that host.`, fix)
    : fail(`${fault}, so it never looks up a node's name.`, fix);
}

function setUp(pod: V1Pod, evidence: Evidence, ...flags: string[]): string {
  const [nameserver] = orElse(() => ourNameservers(evidence), []);
  return setupApiServer(pod.spec?.nodeName, nameserver, ...flags);
}
