import type { V1Container, V1EnvVar } from '@kubernetes/client-node';
import type { Given } from '../../config/flags.ts';
import { chooseInstallation, type Installation, ownSettings, toInstallation } from '../../inspect/installation.ts';
import { toWorkload, type Workload } from '../../inspect/pods/programs.ts';
import { type Access, hasStatus } from '../../kube/errors.ts';
import { ACCESS_REVIEWS, apiGroup, WORKLOADS } from '../../kube/resources.ts';
import { PRODUCT } from '../../lib/product.ts';
import { type DeniedRights, neededRights, optionalRights, serviceAccountOf } from '../evidence/rights.ts';
import { CALL, Reader } from './reader.ts';

/** Looks for our Deployment in every namespace, or where that is forbidden, in the user's. */
export async function findInstallation(
  reader: Reader,
  ownNamespace: string,
  user: Given,
): Promise<Installation | undefined> {
  const list = (namespace?: string): Promise<Workload[]> =>
    reader.map(WORKLOADS.deployment, { namespace, labelSelector: `app.kubernetes.io/name=${PRODUCT}` }, (object) =>
      toWorkload('Deployment', object),
    );
  const workloads = await list().catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    return list(ownNamespace);
  });
  const found = workloads.flatMap((workload) =>
    workload.pod.containers
      .filter(({ name }) => name === 'controller')
      .map(async (container) => toInstallation(workload, container, await readEnv(reader, workload, container))),
  );
  return chooseInstallation(await Promise.all(found), user);
}

/** The rights that the controller needs and its ServiceAccount lacks. An access review is a POST, but stores nothing. */
export async function reviewRights(reader: Reader, installation: Installation | undefined): Promise<DeniedRights> {
  if (!installation) return { needed: [], optional: [] };
  const { namespace, name } = serviceAccountOf(installation.workload);
  const user = `system:serviceaccount:${namespace}:${name}`;
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  const review = async (right: Access): Promise<Access[]> => {
    const resourceAttributes = { ...right, group: apiGroup(right.resource), resource: right.resource.plural };
    const { status } = await reader.client.create(ACCESS_REVIEWS, { spec: { user, groups, resourceAttributes } }, CALL);
    return status?.allowed ? [] : [right];
  };
  const denied = async (rights: Access[]): Promise<Access[]> => (await Promise.all(rights.map(review))).flat();
  const settings = ownSettings(installation);
  return { needed: await denied(neededRights(settings)), optional: await denied(optionalRights(settings)) };
}

/** Secrets are not read. */
async function readEnv(reader: Reader, { namespace }: Workload, container: V1Container): Promise<Given['env']> {
  const resolve = async ({ value, valueFrom: from }: V1EnvVar): Promise<string | undefined> => {
    const ref = from?.configMapKeyRef;
    if (ref?.name) return (await reader.configMapData(namespace, ref.name))[ref.key];
    return from?.fieldRef?.fieldPath === 'metadata.namespace' ? namespace : value;
  };

  const env = new Map<string, string | undefined>();
  for (const { configMapRef, prefix = '' } of container.envFrom ?? []) {
    const data = configMapRef?.name ? await reader.configMapData(namespace, configMapRef.name) : {};
    for (const [key, value] of Object.entries(data)) env.set(prefix + key, value);
  }
  for (const variable of container.env ?? []) env.set(variable.name, await resolve(variable));
  return Object.fromEntries(env);
}
