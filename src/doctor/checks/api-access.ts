import { titleOf } from '../../inspect/pods/programs.ts';
import { type Access, ConnectionError, CredentialsError, hasStatus, KubeError } from '../../kube/errors.ts';
import { apiGroup } from '../../kube/resources.ts';
import { groupBy } from '../../lib/collections.ts';
import { messageOf } from '../../lib/errors.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { serviceAccountOf } from '../evidence/rights.ts';
import { kubectl } from '../fixes/fixes.ts';
import { about, type Check, type Found, fail, listed, warn } from './check.ts';

export const apiAccess: Check = {
  id: 'api-access',
  probes: [(evidence) => missingRights(evidence, 'needed'), (evidence) => missingRights(evidence, 'optional')],
  passed({ server, installation }): string {
    const workload = installation()?.workload;
    return `${server} answers${workload ? `, and ${titleOf(workload)} has every right that it needs` : ''}.`;
  },
};

/** Judges the failure of the first request. Returns undefined where the other checks can go on. */
export function judgeContact(error: unknown, server: string): Found {
  if (!(error instanceof KubeError) || hasStatus(error, 403)) return undefined;
  const message = `${server}: ${messageOf(error.cause ?? error)}.`;
  const otherCluster = 'If this is the wrong cluster, give --kubeconfig or --context.';
  if (hasStatus(error, 401)) return fail('api-credentials', message, `Log in again. ${otherCluster}`);
  if (error instanceof CredentialsError) {
    return fail('api-credentials', message, `Run "kubectl get nodes" once, and sign in if it asks. ${otherCluster}`);
  }
  if (!(error instanceof ConnectionError)) {
    const fix = 'Read the logs of kube-apiserver, and of any proxy or load balancer in front of it.';
    return fail('api-unreachable', message, `${fix} ${otherCluster}`);
  }
  const { code = '' } = error;
  if (/CERT|SIGNATURE/.test(code)) {
    const fix =
      "Give the kubeconfig this cluster's certificate-authority, and a server name that the certificate holds.";
    return fail('api-credentials', message, fix);
  }
  const fix = /^(ENOTFOUND|EAI_)/.test(code)
    ? `Add ${new URL(server).hostname} to /etc/hosts here, and to the chart's hostAliases for the controller's pod.`
    : 'Start kube-apiserver, or allow traffic to it.';
  return fail('api-unreachable', message, `${fix} ${otherCluster}`);
}

/** The fix makes roles of their own, so that what the installer made stays as it is. */
function missingRights(evidence: Evidence, kind: 'needed' | 'optional'): Found {
  const workload = evidence.installation()?.workload;
  const denied = evidence.deniedRights()[kind];
  if (!workload || denied.length === 0) return undefined;
  const account = serviceAccountOf(workload);
  const byObject = groupBy(denied, ({ resource, namespace, name }) => `${resource.plural}/${namespace}/${name}`);
  const rules = [...byObject.values()].map((same) => ({
    ...same[0],
    verb: [...new Set(same.map(({ verb }) => verb))].join(),
  }));
  const grant = ({ verb, resource, namespace, name }: Access): string[] => {
    const type = namespace === undefined ? 'clusterrole' : 'role';
    const role = [account.name, verb.split(','), resource.plural, name ?? []].flat().join('-');
    const qualified = [resource.plural, apiGroup(resource)].filter(Boolean).join('.');
    const rule = [`--verb=${verb}`, `--resource=${qualified}`, ...(name ? [`--resource-name=${name}`] : [])];
    const binding = [`--${type}=${role}`, `--serviceaccount=${account.namespace}:${account.name}`];
    return [
      kubectl(evidence, namespace, 'create', type, role, ...rule),
      kubectl(evidence, namespace, 'create', `${type}binding`, role, ...binding),
    ];
  };
  const lacks = rules.map(({ verb, resource, name = '' }) =>
    `${verb.replaceAll(',', '/')} ${resource.plural} ${name}`.trim(),
  );
  const [finding, note] =
    kind === 'needed' ? [fail, ''] : [warn, ' The records are right without that, but Events or alerts are lost.'];
  const message = `ServiceAccount ${account.namespace}/${account.name} may not ${listed(lacks)}.${note}`;
  return about(`serviceaccount/${account.name}`, finding('rights-missing', message, rules.flatMap(grant).join(' && ')));
}
