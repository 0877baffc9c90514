import type { KubeClient } from '../../kube/client.ts';
import { describeAccess, hasStatus } from '../../kube/errors.ts';
import { CONFIG_MAPS, type KubeObject, type ObjectRef, type Resource, type Scope } from '../../kube/resources.ts';
import { messageOf } from '../../lib/errors.ts';

/** For any one request, or DNS replica. */
export const DEADLINE_MS = 5_000;
/** Longer than a working controller takes to follow a change. */
export const CATCH_UP_MS = 1_000;
export const CALL = { deadlineMs: DEADLINE_MS, retry: true, selectFromCache: true };

/** The API server as doctor uses it: with a short deadline on every request. */
export class Reader {
  readonly client: KubeClient;

  constructor(client: KubeClient) {
    this.client = client;
  }

  /** With no credentials that the URL may hold. */
  get server(): string {
    return new URL(this.client.kubeconfig.getCurrentCluster()?.server ?? '').origin;
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    return this.client.get(resource, ref, CALL);
  }

  /** Empty where it does not exist. */
  async configMapData(namespace: string, name: string): Promise<Record<string, string>> {
    return (await this.get(CONFIG_MAPS, { namespace, name }))?.data ?? {};
  }

  /** Keeps only what `select` makes of each object. */
  async map<T extends KubeObject, V>(resource: Resource<T>, scope: Scope, select: (object: T) => V): Promise<V[]> {
    return (await this.client.list(resource, scope, select, CALL)).items;
  }

  async list<T extends KubeObject>(resource: Resource<T>, scope: Scope, deadlineMs = DEADLINE_MS): Promise<T[]> {
    return (await this.client.list(resource, scope, (object) => object, { ...CALL, deadlineMs })).items;
  }
}

/** The server's own words for a missing right only repeat the request. */
export function whyItFailed(error: unknown): string {
  return hasStatus(error, 403) ? `you lack the right to ${describeAccess(error.access)}` : messageOf(error);
}
