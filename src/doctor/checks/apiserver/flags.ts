import type { V1Container, V1Pod } from '@kubernetes/client-node';
import {
  ADDRESS_TYPES_FLAG,
  apiServerContainer,
  isScripted,
  KUBELET_CA_FLAG,
  preferredAddressTypes,
  UNDO_ANNOTATION,
} from '../../../inspect/apiserver/apiserver.ts';
import { proxiedCalls } from '../../../inspect/apiserver/apiserver-proxy.ts';
import { flagValue, shellWords } from '../../../inspect/pods/command-line.ts';
import { quote } from '../../../lib/text.ts';
import { refusesCertificate } from '../../evidence/calls.ts';
import { type Evidence, tunnelledResults } from '../../evidence/evidence.ts';
import { lookupName } from '../../evidence/nodes.ts';
import { setupApiServer } from '../../fixes/fixes.ts';
import { type Check, count, type Found, fail, listed, skip, warn } from '../check.ts';
import { hasIptablesMode, ofEachPod, skipReason, titleOfPod } from './pods.ts';

export const apiserverFlags: Check = {
  id: 'apiserver-flags',
  skipReason,
  probes: [kubeletCa, hostnameNotFirst, httpsProxy].map(ofEachPod),
  passed: ({ apiServers }) =>
    `Hostname comes first, and no kubelet CA or proxy blocks the calls, in ${count(apiServers().length, 'kube-apiserver pod')}.`,
};

/** A script that names the address types shows its flags. Any other may take them from a file. */
function visibleFlags(pod: V1Pod): V1Container | undefined {
  const container = apiServerContainer(pod);
  if (!container || !isScripted(container)) return container;
  const split = { ...container, command: [], args: shellWords(container) };
  return flagValue(split, ADDRESS_TYPES_FLAG)?.includes('$') === false ? split : undefined;
}

function kubeletCa(pod: V1Pod, evidence: Evidence): Found {
  if (flagValue(visibleFlags(pod) ?? {}, KUBELET_CA_FLAG) === undefined) return undefined;
  const hasCa = `${titleOfPod(pod)} has --${KUBELET_CA_FLAG}`;
  const results = tunnelledResults(evidence);
  const isRefused = results.some((result) => result.kind === 'failed' && refusesCertificate(result.reply));
  // Setup leaves the flag only for those who say that their tunnel's certificate names the nodes. A call tells.
  if (pod.metadata?.annotations?.[UNDO_ANNOTATION] !== undefined && !isRefused) {
    if (results.some(({ kind }) => kind === 'reached')) return undefined;
    return skip(`${hasCa}, and no call showed whether it accepts the tunnel's certificate.`);
  }
  const fix = setupApiServer(evidence, pod, '--kubelet-ca=remove');
  const risk = "Without the flag, it verifies no kubelet's certificate: see docs/setup.md.";
  return fail('kubelet-ca', `${hasCa}, and the tunnel's certificate names no edge node. ${risk}`, fix);
}

function hostnameNotFirst(pod: V1Pod, evidence: Evidence): Found {
  const flags = visibleFlags(pod);
  if (!flags) return skip(`The flags of ${titleOfPod(pod)} are not in its pod's command line.`);
  const [first = ''] = preferredAddressTypes(flags);
  if (first === 'Hostname') return undefined;
  const message = `${titleOfPod(pod)} has ${quote(first)} before Hostname in --${ADDRESS_TYPES_FLAG}.`;
  const fix = setupApiServer(evidence, pod);
  if (!hasIptablesMode(pod, evidence)) return fail('hostname-not-first', message, fix);
  return warn('hostname-not-first', `${message} That works only while the tunnel server runs on that host.`, fix);
}

function httpsProxy(pod: V1Pod, { state }: Evidence): Found {
  const container = apiServerContainer(pod);
  // The nodes are read only where there is a proxy.
  const proxied = container && proxiedCalls(container) && proxiedCalls(container, state().nodes.map(lookupName));
  if (!proxied) return undefined;
  const message = `${titleOfPod(pod)} has ${proxied.variable}, and NO_PROXY does not cover ${listed(proxied.names)}.`;
  return fail('https-proxy', message, proxied.fix);
}
