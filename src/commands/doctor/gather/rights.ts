import { ACCESS_REVIEWS, apiGroup } from '../../../kube/resources.ts';
import { type Installation, ownSettings } from '../../../topology/installation.ts';
import { neededRights, type Right, serviceAccountOf } from '../model/rights.ts';
import { CALL, type Reader } from './reader.ts';

/** The rights that the controller needs and its ServiceAccount lacks. An access review is a POST, but stores nothing. */
export async function reviewRights(reader: Reader, installation: Installation | undefined): Promise<Right[]> {
  if (!installation) return [];
  const account = serviceAccountOf(installation.workload);
  const subject = {
    user: `system:serviceaccount:${account.namespace}:${account.name}`,
    groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${account.namespace}`],
  };
  const reviews = neededRights(ownSettings(installation)).map(async (right) => {
    const resourceAttributes = { ...right, group: apiGroup(right.resource), resource: right.resource.plural };
    const review = { spec: { ...subject, resourceAttributes } };
    const { status } = await reader.client.create(ACCESS_REVIEWS, review, CALL);
    return status?.allowed ? [] : [right];
  });
  return (await Promise.all(reviews)).flat();
}
