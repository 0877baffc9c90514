// Finds the cluster's CoreDNS, and reads and writes its two objects.
import { isDeepStrictEqual } from 'node:util';
import type { V1ConfigMap, V1PodTemplateSpec } from '@kubernetes/client-node';
import { chooseClusterDns } from '../../inspect/coredns/coredns.ts';
import type { ConfigMapKey } from '../../inspect/pods/mounts.ts';
import { objectOf, toWorkload, type Workload } from '../../inspect/pods/programs.ts';
import { isReady } from '../../inspect/pods/workloads.ts';
import { retry } from '../../kube/backoff.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus, isTransient } from '../../kube/errors.ts';
import {
  CONFIG_MAPS,
  type KubeObject,
  NODES,
  type ObjectRef,
  PODS,
  type Resource,
  WORKLOADS,
  type WorkloadObject,
} from '../../kube/resources.ts';
import { UserError } from '../../lib/errors.ts';
import { now } from '../../lib/time.ts';
import { type OurParts, ourPartsOf, templateOf, templatePatch, withOurParts } from './pod-template.ts';
import { type RolloutPod, toRolloutPod } from './rollout-state.ts';

const ATTEMPTS = 8;
/** A list of all Nodes is costly, and Kubernetes itself takes longer than this to see that one is offline. */
const NODES_MAX_AGE_MS = 30_000;
const RESOURCES = { Deployment: WORKLOADS.deployment, DaemonSet: WORKLOADS.daemonset };

export type WorkloadName = Pick<Workload, 'kind' | 'name'>;

export interface WorkloadChoice {
  readonly namespace: string;
  readonly workload: WorkloadName | undefined;
  readonly undo: boolean;
}

export async function findClusterDns(client: KubeClient, choice: WorkloadChoice): Promise<ClusterDns> {
  const { namespace, workload: named, undo } = choice;
  const all: Workload[] = [];
  for (const kind of ['Deployment', 'DaemonSet'] as const) {
    all.push(...(await client.list(RESOURCES[kind], { namespace }, (object) => toWorkload(kind, object))).items);
  }
  const wired = all.filter(({ pod }) => undo && ourPartsOf({ spec: pod }).volume);
  const found = chooseClusterDns(wired.length > 0 ? wired : all);
  const chosen = named ?? (found.length === 1 ? found[0] : undefined);
  if (!chosen) {
    throw new UserError(
      found.length > 1
        ? `Several workloads run CoreDNS. Set --workload to one of ${found.map(objectOf).join(', ')}.`
        : `No Deployment or DaemonSet in namespace ${namespace} runs CoreDNS. ` +
            'It must be in the same namespace as the records, to mount them. Check --namespace.',
    );
  }
  const { kind, name } = chosen;
  return new ClusterDns(client, kind, await read(client, RESOURCES[kind], { namespace, name }), all);
}

export class ClusterDns {
  readonly client: KubeClient;
  /** The object as it was before any change. */
  readonly initial: WorkloadObject;
  readonly template: V1PodTemplateSpec;
  readonly workload: Workload;
  readonly title: string;
  /** All those of the namespace. */
  readonly workloads: readonly Workload[];
  #offlineNodes = new Set<string | undefined>();
  #nodesListedAt = Number.NEGATIVE_INFINITY;

  constructor(client: KubeClient, kind: Workload['kind'], initial: WorkloadObject, workloads: readonly Workload[]) {
    this.workloads = workloads;
    this.client = client;
    this.initial = initial;
    this.template = templateOf(initial);
    this.workload = toWorkload(kind, initial);
    this.title = objectOf(this.workload);
  }

  current(): Promise<WorkloadObject> {
    return read(this.client, RESOURCES[this.workload.kind], this.workload);
  }

  /** Whether their nodes are offline may be `maxAgeMs` out of date. */
  async pods(maxAgeMs = NODES_MAX_AGE_MS): Promise<RolloutPod[]> {
    const { kind, namespace, selector: labelSelector } = this.workload;
    if (kind === 'DaemonSet' && now() - this.#nodesListedAt > Math.min(maxAgeMs, NODES_MAX_AGE_MS)) {
      const nodes = await this.client.list(NODES, {}, ({ metadata, status }) =>
        isReady(status) ? [] : [metadata?.name],
      );
      this.#offlineNodes = new Set(nodes.items.flat());
      this.#nodesListedAt = now();
    }
    const { items } = await this.client.list(PODS, { namespace, labelSelector }, (pod) =>
      pod.status?.phase === 'Failed' ? [] : [toRolloutPod(pod, this.#offlineNodes.has(pod.spec?.nodeName))],
    );
    return items.flat();
  }

  configMap(name: string): Promise<V1ConfigMap | undefined> {
    return this.client.get(CONFIG_MAPS, { namespace: this.workload.namespace, name });
  }

  async configMapData(names: readonly string[]): Promise<Map<string, Record<string, string>>> {
    const entries = names.map(async (name) => [name, (await this.configMap(name))?.data ?? {}] as const);
    return new Map(await Promise.all(entries));
  }

  setParts(parts: OurParts): Promise<void> {
    return this.#patch(RESOURCES[this.workload.kind], this.workload.name, (workload) => {
      const template = withOurParts(templateOf(workload), parts);
      return isDeepStrictEqual(template, templateOf(workload)) ? undefined : templatePatch(template);
    });
  }

  /** `edit` must be safe to repeat. */
  editCorefile({ name, key }: ConfigMapKey, edit: (text: string) => string): Promise<void> {
    return this.#patch(CONFIG_MAPS, name, ({ data }) => {
      const text = edit(data?.[key] ?? '');
      return text === (data?.[key] ?? '') ? undefined : { data: { [key]: text } };
    });
  }

  /** Reads the object again after a conflict or a lost reply, so that nobody's edit is overwritten. */
  async #patch<T extends KubeObject>(
    resource: Resource<T>,
    name: string,
    patchFor: (object: T) => object | undefined,
  ): Promise<void> {
    const ref = { namespace: this.workload.namespace, name };
    const attempt = async (): Promise<void> => {
      const object = await read(this.client, resource, ref);
      const patch = patchFor(object);
      const metadata = { resourceVersion: object.metadata?.resourceVersion };
      if (patch) await this.client.patch(resource, ref, { ...patch, metadata });
    };
    await retry(attempt, { attempts: ATTEMPTS, when: (error) => isTransient(error) || hasStatus(error, 409) });
  }
}

async function read<T extends KubeObject>(client: KubeClient, resource: Resource<T>, ref: ObjectRef): Promise<T> {
  const object = await client.get(resource, ref);
  if (!object) throw new UserError(`${resource.kind} ${ref.namespace}/${ref.name} does not exist`);
  return object;
}
