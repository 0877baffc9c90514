import { isScaledToZero } from '../../inspect/coredns/coredns.ts';
import { findPrograms, type Program, toWorkload, type Workload } from '../../inspect/pods/programs.ts';
import { hasStatus } from '../../kube/errors.ts';
import { WORKLOADS } from '../../kube/resources.ts';
import { Reader } from './reader.ts';

/** In every namespace, or where that is forbidden, in ours. */
export async function findScrapers(reader: Reader, own: Promise<readonly Workload[]>): Promise<Program[]> {
  const among = (workloads: readonly Workload[]): Program[] =>
    findPrograms(
      workloads.filter((workload) => !isScaledToZero(workload)),
      /^metrics-server(-amd64|-arm64)?$/,
    );
  try {
    return (await reader.map(WORKLOADS.deployment, {}, (object) => among([toWorkload('Deployment', object)]))).flat();
  } catch (error) {
    const found = hasStatus(error, 403) ? among(await own) : [];
    if (found.length === 0) throw error;
    return found;
  }
}
