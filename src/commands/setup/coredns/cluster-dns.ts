// Finds the cluster's CoreDNS, and reads and writes its two objects.
import { isDeepStrictEqual } from 'node:util';
import type { V1ConfigMap } from '@kubernetes/client-node';
import type { KubeClient } from '../../../kube/client.ts';
import { ApiError, KubeError } from '../../../kube/errors.ts';
import {
  CONFIG_MAPS,
  type KubeObject,
  type Resource,
  WORKLOADS,
  type WorkloadObject,
} from '../../../kube/resources.ts';
import { UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { sleep } from '../../../lib/time.ts';
import { coreDnsContainer } from '../../../topology/coredns.ts';
import { type OurParts, templateOf, templatePatch, type WorkloadName, withOurParts } from './workload.ts';

const ATTEMPTS = 7;
const FIRST_RETRY_MS = 200;

export async function findClusterDns(
  client: KubeClient,
  namespace: string,
  chosen?: WorkloadName,
): Promise<ClusterDns> {
  if (chosen) return new ClusterDns(client, namespace, chosen);
  const found: ClusterDns[] = [];
  for (const kind of ['deployment', 'daemonset'] as const) {
    await client.list(WORKLOADS[kind], { namespace }, (workload) => {
      const { name = '', labels } = workload.metadata ?? {};
      if (labels?.['app.kubernetes.io/name'] === PRODUCT || !coreDnsContainer(templateOf(workload))) return;
      found.push(new ClusterDns(client, namespace, { kind, name }));
    });
  }
  const [only] = found;
  if (only && found.length === 1) return only;
  throw new UserError(
    only
      ? `Several workloads run CoreDNS. Give --workload one of ${found.map(({ title }) => title).join(', ')}.`
      : `No Deployment or DaemonSet in namespace ${namespace} runs CoreDNS. ` +
          'It must be in the same namespace as the records, to mount them. Check --namespace.',
  );
}

export class ClusterDns {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly id: WorkloadName;
  /** As kubectl takes it. */
  readonly title: string;

  constructor(client: KubeClient, namespace: string, id: WorkloadName) {
    this.client = client;
    this.namespace = namespace;
    this.id = id;
    this.title = `${id.kind}/${id.name}`;
  }

  workload(): Promise<WorkloadObject> {
    return this.#read(WORKLOADS[this.id.kind], this.id.name);
  }

  configMap(name: string): Promise<V1ConfigMap | undefined> {
    return this.client.get(CONFIG_MAPS, { namespace: this.namespace, name });
  }

  setParts(parts: OurParts): Promise<void> {
    return this.#change(WORKLOADS[this.id.kind], this.id.name, (workload) => {
      const template = withOurParts(templateOf(workload), parts);
      return isDeepStrictEqual(template, templateOf(workload)) ? undefined : templatePatch(template);
    });
  }

  /** `edit` must be safe to repeat. */
  editCorefile({ name, key }: { name: string; key: string }, edit: (text: string) => string): Promise<void> {
    return this.#change(CONFIG_MAPS, name, ({ data }) => {
      const text = edit(data?.[key] ?? '');
      return text === (data?.[key] ?? '') ? undefined : { data: { [key]: text } };
    });
  }

  /** Decides again from a fresh read after a conflict or a lost reply, so that nobody's edit is overwritten. */
  async #change<T extends KubeObject>(
    resource: Resource<T>,
    name: string,
    decide: (object: T) => object | undefined,
  ): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        const object = await this.#read(resource, name);
        const patch = decide(object);
        const metadata = { resourceVersion: object.metadata?.resourceVersion };
        if (patch) await this.client.patch(resource, { namespace: this.namespace, name }, { ...patch, metadata });
        return;
      } catch (error) {
        if (attempt === ATTEMPTS || !isTransient(error)) throw error;
        await sleep(FIRST_RETRY_MS * 2 ** (attempt - 1));
      }
    }
  }

  async #read<T extends KubeObject>(resource: Resource<T>, name: string): Promise<T> {
    const object = await this.client.get(resource, { namespace: this.namespace, name });
    if (!object) throw new UserError(`${resource.kind} ${this.namespace}/${name} does not exist`);
    return object;
  }
}

export function isTransient(error: unknown): boolean {
  if (error instanceof ApiError) return error.status === 409 || error.status === 429 || error.status >= 500;
  return error instanceof KubeError;
}
