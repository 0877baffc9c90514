// Which pods are a workload's, and whether they are ready.
import type { V1LabelSelector } from '@kubernetes/client-node';

export function selectorText({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}): string {
  const expressions = matchExpressions.map(({ key, operator, values }) =>
    values?.length
      ? `${key} ${operator.toLowerCase()} (${values.join()})`
      : `${operator === 'Exists' ? '' : '!'}${key}`,
  );
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join();
}

/** Takes the status of a pod or a node. */
export function isReady(status: { conditions?: { type: string; status: string }[] } | undefined): boolean {
  return status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True') === true;
}
