import type { KubeConfig } from '@kubernetes/client-node';
import { parseObject, readText } from '../../../kube/body.ts';
import { KubeClient } from '../../../kube/client.ts';
import { type Access, describeAccess, hasStatus } from '../../../kube/errors.ts';
import { type KubeObject, type ObjectRef, pathOf, type Resource, type Scope } from '../../../kube/resources.ts';
import type { Request } from '../../../kube/transport.ts';
import { messageOf } from '../../../lib/errors.ts';

/** For any one request, or DNS replica. */
export const DEADLINE_MS = 5_000;
export const CALL = { deadlineMs: DEADLINE_MS };

/** The API server as doctor uses it: with a short deadline on every request. */
export class Reader {
  readonly client: KubeClient;

  constructor(client: KubeClient) {
    this.client = client;
  }

  get kubeconfig(): KubeConfig {
    return this.client.transport.credentials.config;
  }

  /** With no credentials that the URL may hold. */
  get server(): string {
    return new URL(this.kubeconfig.getCurrentCluster()?.server ?? '').origin;
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    return this.client.get(resource, ref, CALL);
  }

  /** Keeps only what `select` makes of each object. */
  async map<T extends KubeObject, V>(resource: Resource<T>, scope: Scope, select: (object: T) => V): Promise<V[]> {
    const values: V[] = [];
    await this.client.list(resource, scope, (object) => values.push(select(object)), CALL);
    return values;
  }

  list<T extends KubeObject>(resource: Resource<T>, scope: Scope): Promise<T[]> {
    return this.map(resource, scope, (object) => object);
  }

  /** A GET of what the client has no verb for. `suffix` follows the path of the object or its subresource. */
  text(access: Access, query: Request['query'], { suffix = '', deadlineMs = DEADLINE_MS } = {}): Promise<string> {
    const { resource, namespace, name, subresource } = access;
    const path = `${pathOf(resource, namespace, name)}${subresource ? `/${subresource}` : ''}${suffix}`;
    return this.client.transport.exchange({ deadlineMs, access, method: 'GET', path, query }, (body) =>
      readText(body, access),
    );
  }

  async json(access: Access, query: Request['query']): Promise<object> {
    return parseObject(await this.text(access, query), access);
  }
}

/** Why a request failed. The server's own words for a missing right only repeat the request. */
export function briefly(error: unknown): string {
  return hasStatus(error, 403) ? `you lack the right to ${describeAccess(error.access)}` : messageOf(error);
}
