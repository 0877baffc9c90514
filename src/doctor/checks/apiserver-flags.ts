import type { V1Container, V1Pod } from '@kubernetes/client-node';
import {
  ADDRESS_TYPES_FLAG,
  apiServerContainer,
  isScripted,
  KUBELET_CA_FLAG,
  preferredAddressTypes,
  UNDO_ANNOTATION,
} from '../../inspect/apiserver/apiserver.ts';
import { proxiedCalls } from '../../inspect/apiserver/apiserver-proxy.ts';
import { flagValue, shellWords } from '../../inspect/pods/command-line.ts';
import { quote } from '../../lib/text.ts';
import { refusesCertificate } from '../evidence/calls.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { dialledName } from '../evidence/nodes.ts';
import { setupApiServer } from '../fixes/fixes.ts';
import { type Check, count, type Finding, fail, listed, type Probe, skip, warn } from './check.ts';
import { iptablesHosts, ofEachApiServer, titleOfApiServer, whySkipApiServers } from './shared.ts';

export const apiserverFlags: Check = {
  id: 'apiserver-flags',
  skipReason: whySkipApiServers,
  probes: [
    ofEachApiServer(hiddenFlags),
    ...[kubeletCa, hostnameNotFirst].map(ofVisibleFlags),
    ofEachApiServer(httpsProxy),
  ],
  passed: ({ apiServers }) =>
    `Hostname comes first, and no kubelet CA or proxy is in the way, in ${count(apiServers().length, 'kube-apiserver pod')}.`,
};

/** A script that names the address types shows its flags. Any other may take them from a file. */
function visibleFlags(pod: V1Pod): V1Container | undefined {
  const container = apiServerContainer(pod);
  if (!container || !isScripted(container)) return container;
  const split = { ...container, command: [], args: shellWords(container) };
  return flagValue(split, ADDRESS_TYPES_FLAG)?.includes('$') === false ? split : undefined;
}

function ofVisibleFlags(probe: (pod: V1Pod, container: V1Container, evidence: Evidence) => Finding | undefined): Probe {
  return ofEachApiServer((pod, evidence) => {
    const container = visibleFlags(pod);
    return container && probe(pod, container, evidence);
  });
}

function hiddenFlags(pod: V1Pod): Finding | undefined {
  return visibleFlags(pod)
    ? undefined
    : skip(`The flags of ${titleOfApiServer(pod)} are not in its pod's command line.`);
}

function httpsProxy(pod: V1Pod, { state }: Evidence): Finding | undefined {
  const container = apiServerContainer(pod);
  if (!container || !proxiedCalls(container)) return undefined;
  const proxied = proxiedCalls(container, state().nodes.map(dialledName));
  if (!proxied) return undefined;
  const { variable, names, fix } = proxied;
  return fail(
    `${titleOfApiServer(pod)} has ${variable}, and NO_PROXY does not cover ${listed(names)}, so their calls go to the proxy.`,
    fix,
  );
}

function kubeletCa(pod: V1Pod, container: V1Container, evidence: Evidence): Finding | undefined {
  if (flagValue(container, KUBELET_CA_FLAG) === undefined) return undefined;
  const hasCa = `${titleOfApiServer(pod)} has --${KUBELET_CA_FLAG}`;
  // Setup leaves the flag only for those who say that their tunnel's certificate names the nodes. A call tells.
  if (pod.metadata?.annotations?.[UNDO_ANNOTATION] !== undefined) {
    const calls = orElse(evidence.kubeletCalls, []).filter(({ node }) => evidence.state().tunnel.carries(node));
    if (!calls.some(({ result }) => result.kind === 'failed' && refusesCertificate(result.reply))) {
      if (calls.some(({ result }) => result.kind === 'reached')) return undefined;
      return skip(`${hasCa}, and no call through the tunnel showed whether it accepts the tunnel's certificate.`);
    }
  }
  return fail(
    `${hasCa}, and so refuses the tunnel's certificate, which names no edge node.`,
    setupApiServer(evidence, pod, '--kubelet-ca=remove'),
  );
}

function hostnameNotFirst(pod: V1Pod, container: V1Container, evidence: Evidence): Finding | undefined {
  const [first = ''] = preferredAddressTypes(container);
  if (first === 'Hostname') return undefined;
  const fault = `${titleOfApiServer(pod)} has ${quote(first)} before Hostname in --${ADDRESS_TYPES_FLAG}`;
  const fix = setupApiServer(evidence, pod);
  return iptablesHosts(evidence).includes(pod.spec?.nodeName ?? '')
    ? warn(`${fault}, and reaches edge nodes only while the tunnel server runs on that host.`, fix)
    : fail(`${fault}, so it never looks up a node's name.`, fix);
}
