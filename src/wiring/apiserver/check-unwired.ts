// Reads what `check-unwired` needs, and prints the verdict.
import { apiServerContainer } from '../../inspect/apiserver/apiserver.ts';
import { dependenceOn } from '../../inspect/apiserver/resolver-users.ts';
import { wiringReports } from '../../inspect/apiserver/wiring-state.ts';
import type { KubeconfigChoice } from '../../kube/auth/kubeconfig.ts';
import { connect, type KubeClient } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import { CONFIG_MAPS, PODS, SERVICES } from '../../kube/resources.ts';
import { waitingForApi } from '../../kube/wait-for-api.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { UserError } from '../../lib/errors.ts';
import { print } from '../../lib/output.ts';
import { capped, printable } from '../../lib/text.ts';
import { serviceFacts } from '../../plan/snapshot.ts';

/** The kubelet keeps only the last 2 KiB of the output as the pod's message. */
const MAX_LISTED = 5;

interface UnwiredCheck extends KubeconfigChoice {
  readonly namespace: string;
  readonly nameserver: readonly string[];
  readonly dnsService: string | undefined;
  readonly wiringConfigmap: string | undefined;
  readonly advice: string;
  readonly waitForApi: number;
}

interface Verdict {
  /** Why the resolvers are still needed. */
  readonly reasons: readonly string[];
  readonly seesApiServers: boolean;
}

/** Returns whether no kube-apiserver asks the resolvers. */
export async function checkUnwired(check: UnwiredCheck): Promise<boolean> {
  const client = connect(check);
  const verdict = waitingForApi(check.waitForApi, () => readVerdict(client, check));
  const { reasons, seesApiServers } = await verdict.catch((error: unknown) => {
    // Helm has stopped halfway in this case too, and the advice has the way back.
    throw error instanceof KubeError ? new UserError(`${error.message}\n${check.advice}`) : error;
  });
  if (reasons.length > 0) print(`${[...capped(reasons, MAX_LISTED).map(printable), check.advice].join('\n')}\n`);
  else if (seesApiServers) print('No kube-apiserver asks these resolvers.\n');
  else print('No kube-apiserver runs as a pod in kube-system, so its nameservers cannot be read.\n');
  return reasons.length === 0;
}

async function readVerdict(client: KubeClient, check: UnwiredCheck): Promise<Verdict> {
  const resolvers = [...check.nameserver, ...(await serviceAddresses(client, check))];
  const { items } = await client.list(
    PODS,
    { namespace: 'kube-system' },
    (pod) => (apiServerContainer(pod) ? [pod] : []),
    { retry: true },
  );
  const apiServers = items.flat();
  const asking = apiServers.flatMap((pod) => dependenceOn(resolvers, pod) ?? []);
  const reasons = asking.length > 0 ? asking : await activeAgents(client, check);
  return { reasons, seesApiServers: apiServers.length > 0 };
}

/** A mirror pod lags behind its manifest, and shows nothing of a kubeadm patch or of a write that is about to come. */
async function activeAgents(client: KubeClient, { namespace, wiringConfigmap: name }: UnwiredCheck): Promise<string[]> {
  const configMap =
    name === undefined ? undefined : await client.get(CONFIG_MAPS, { namespace, name }, { retry: true });
  return Object.entries(wiringReports(configMap ?? {}).byNode)
    .filter(([, { state }]) => state === 'wired' || state === 'waiting')
    .map(([node, { state }]) => `The agent on ${node} has not undone the wiring: its state is ${state}.`);
}

async function serviceAddresses(client: KubeClient, { namespace, dnsService: name }: UnwiredCheck): Promise<string[]> {
  const service = name === undefined ? undefined : await client.get(SERVICES, { namespace, name }, { retry: true });
  if (!service) return [];
  const { clusterAddresses, loadBalancerAddresses } = serviceFacts(service);
  return [...clusterAddresses, ...loadBalancerAddresses, ...validAddresses(service.spec?.externalIPs ?? [])];
}
