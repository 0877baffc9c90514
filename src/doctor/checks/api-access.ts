import { titleOf, type Workload } from '../../inspect/pods/programs.ts';
import { type Access, ConnectionError, CredentialsError, hasStatus, KubeError } from '../../kube/errors.ts';
import { apiGroup } from '../../kube/resources.ts';
import { messageOf } from '../../lib/errors.ts';
import { printable } from '../../lib/text.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { serviceAccountOf } from '../evidence/rights.ts';
import { kubectl } from '../fixes/fixes.ts';
import { about, type Check, type Finding, fail, listed, warn } from './check.ts';

export const apiAccess: Check = {
  id: 'api-access',
  probes: [missingRights],
  passed({ server, installation }): string {
    const workload = installation()?.workload;
    return workload
      ? `${server} answers, and ${titleOf(workload)} has every right that it needs.`
      : `${server} answers; the controller is not installed there, so it has no ServiceAccount to check.`;
  },
};

/** Judges the failure of the first request. Returns undefined where the other checks can go on. */
export function judgeContact(error: unknown, server: string): Finding | undefined {
  if (!(error instanceof KubeError) || hasStatus(error, 403)) return undefined;
  if (hasStatus(error, 401)) {
    return fail(`${server} refuses the kubeconfig's credentials.`, 'Log in again, or give --kubeconfig or --context.');
  }
  const code = error instanceof ConnectionError ? (error.code ?? '') : '';
  if (code === 'ENOTFOUND' || code.startsWith('EAI_')) {
    const { hostname } = new URL(server);
    return fail(
      `The API server's name ${hostname} does not resolve.`,
      `Add a host alias: the line "IP ${hostname}" in /etc/hosts here, and for the controller's pod, ` +
        `hostAliases: [{ip: IP, hostnames: [${hostname}]}] in the chart's values.`,
    );
  }
  const cause = printable(messageOf(error.cause ?? error));
  if (error instanceof CredentialsError) {
    return fail(
      `The kubeconfig's credentials cannot be loaded: ${cause}.`,
      'Run "kubectl get nodes" once, and sign in if it asks; or give --kubeconfig or --context.',
    );
  }
  if (/CERT|SIGNATURE/.test(code)) {
    return fail(
      `The certificate of ${server} is not accepted: ${cause}.`,
      "Give the kubeconfig this cluster's certificate-authority, and a server name that the certificate holds.",
    );
  }
  return fail(
    `The API server ${server} is unreachable: ${cause}.`,
    'Start kube-apiserver or allow traffic to it; if this is the wrong cluster, give --kubeconfig or --context.',
  );
}

function missingRights(evidence: Evidence): (Finding | undefined)[] {
  const workload = evidence.installation()?.workload;
  const { needed, optional } = evidence.deniedRights();
  if (!workload) return [];
  const { namespace, name } = serviceAccountOf(workload);
  const report = (finding: typeof fail, rights: readonly Access[], consequence: string): Finding | undefined => {
    const rules = toRules(rights);
    if (rules.length === 0) return undefined;
    const lacks = rules.map(({ verbs, resource, name: object }) =>
      `${verbs.join('/')} ${resource.plural} ${object ?? ''}`.trim(),
    );
    const message = `ServiceAccount ${namespace}/${name} may not ${listed(lacks)}.${consequence}`;
    const fix = rules.flatMap((rule) => grant(evidence, workload, rule)).join(' && ');
    return about(`serviceaccount/${name}`, finding(message, fix));
  };
  return [report(fail, needed, ''), report(warn, optional, ' The controller works without Events.')];
}

interface Rule extends Access {
  readonly verbs: readonly string[];
}

function toRules(rights: readonly Access[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const right of rights) {
    const key = `${right.resource.plural}/${right.namespace}/${right.name}`;
    rules.set(key, { ...right, verbs: [...new Set(rules.get(key)?.verbs).add(right.verb)] });
  }
  return [...rules.values()];
}

/** In roles of their own, so that what the installer made stays as it is. */
function grant(evidence: Evidence, workload: Workload, { verbs, resource, namespace, name }: Rule): string[] {
  const account = serviceAccountOf(workload);
  const kind = namespace === undefined ? 'clusterrole' : 'role';
  const role = [account.name, ...verbs, resource.plural, name ?? []].flat().join('-');
  const type = [resource.plural, apiGroup(resource)].filter(Boolean).join('.');
  const rule = [`--verb=${verbs.join(',')}`, `--resource=${type}`, ...(name ? [`--resource-name=${name}`] : [])];
  const binding = [`--${kind}=${role}`, `--serviceaccount=${account.namespace}:${account.name}`];
  return [
    kubectl(evidence, namespace, 'create', kind, role, ...rule),
    kubectl(evidence, namespace, 'create', `${kind}binding`, role, ...binding),
  ];
}
