// Cuts kube-apiserver's pods and the webhook configurations down to the host names that kube-apiserver needs.
import type { V1Pod, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { apiServerContainer, preferredAddressTypes } from '../inspect/apiserver/apiserver.ts';
import { hostsInFlags, hostsOfUrls, searchDomains } from '../inspect/apiserver/apiserver-hosts.ts';
import { clusterNameserver } from '../inspect/apiserver/cluster-nameserver.ts';
import { shellWords } from '../inspect/pods/command-line.ts';
import type { ApiServerFacts, WebhookFacts } from '../plan/snapshot.ts';

/** Far more than a real kube-apiserver has. Any kubelet can create a pod that we read. */
const MAX_HOSTS = 200;

export function apiServerFacts(pod: V1Pod): ApiServerFacts {
  const recognized = apiServerContainer(pod);
  const container = recognized ?? pod.spec?.containers?.[0] ?? { name: '' };
  // A copy, since a substring keeps alive the whole flag that it was cut from.
  return structuredClone({
    name: pod.metadata?.name ?? '',
    nodeName: pod.spec?.nodeName ?? '',
    recognized: recognized !== undefined,
    hosts: hostsInFlags(container).slice(0, MAX_HOSTS),
    searchDomains: searchDomains(pod),
    prefersHostname: preferredAddressTypes({ args: shellWords(container) })[0] === 'Hostname',
    clusterNameserver: clusterNameserver(pod, container),
  });
}

export function webhookFacts({ webhooks = [] }: V1ValidatingWebhookConfiguration): WebhookFacts {
  return structuredClone({ hosts: hostsOfUrls(webhooks.flatMap(({ clientConfig }) => clientConfig?.url ?? [])) });
}
