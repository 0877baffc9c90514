import type { V1Status } from '@kubernetes/client-node';
import { codeOf, ExpectedError, messageOf } from '../lib/errors.ts';
import { printable, truncate } from '../lib/text.ts';
import { DeadlineError } from '../lib/time.ts';
import { apiGroup, type KubeObject, type Resource } from './resources.ts';

/** What a request does, in the words of an RBAC rule. */
export interface Access {
  readonly verb: string;
  readonly resource: Resource<KubeObject>;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

/** Is told the result of each attempt at some recurring work. */
export interface AttemptObserver {
  succeeded(): void;
  failed(error: unknown): void;
}

/** A request failed. The message is safe to print. */
export class KubeError extends ExpectedError {
  readonly access: Access;

  constructor(access: Access, detail: string, options?: ErrorOptions) {
    super(printable(`cannot ${describeAccess(access)}: ${detail}`), options);
    this.access = access;
  }
}

/** The server answered with a failure, as a status code or inside a watch. */
export class ApiError extends KubeError {
  readonly status: number;
  /** The `reason` of the Status object, which only Kubernetes itself sends. */
  readonly reason: string | undefined;
  /** The cause, in the server's own words. It is untrusted text. */
  readonly detail: string;
  readonly retryAfterMs: number;

  constructor(access: Access, status: number, body: V1Status, retryAfterSeconds?: number) {
    const detail = typeof body.message === 'string' ? truncate(body.message, 500) : '';
    super(access, `HTTP ${status}${detail && ` ${detail}`}${status === 403 ? `. ${grantAdvice(access)}` : ''}`);
    this.status = status;
    this.detail = detail;
    this.reason = body.reason;
    this.retryAfterMs = 1000 * (retryAfterSeconds || Number(body.details?.retryAfterSeconds) || 0);
  }
}

/** No complete reply came: the cause is the network, TLS or a deadline. */
export class ConnectionError extends KubeError {
  /** Such as `ENOTFOUND` or `ECONNREFUSED`. */
  readonly code: string | undefined;

  constructor(access: Access, cause: unknown) {
    super(access, messageOf(cause), { cause });
    this.code = codeOf(cause);
  }
}

/** The request was not sent: a file or a plugin that the kubeconfig names has failed. */
export class CredentialsError extends ConnectionError {}

/** The reply is not what the API sends, or is too large. */
export class MalformedReplyError extends KubeError {}

export class ShortWatchError extends MalformedReplyError {}

export class RestoredError extends KubeError {
  constructor(access: Access) {
    super(access, 'etcd has gone back to an older version, as after a restore');
  }
}

/** kube-apiserver's watch cache is ahead of etcd. Its watches bring changes that were undone, and miss the new ones. */
export class ReplayError extends KubeError {
  constructor(access: Access) {
    super(access, 'kube-apiserver still holds changes from before a restore of etcd. Restart kube-apiserver');
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For a pod's log, kube-apiserver also passes on the kubelet's 401, and only the words tell the two apart. */
export function refusesCredentials(error: unknown): boolean {
  return hasStatus(error, 401) && (error.access.subresource === undefined || error.detail === 'Unauthorized');
}

/** Whether the same request may succeed a moment later. */
export function isTransient(error: unknown): boolean {
  return error instanceof ApiError ? error.status === 429 || error.status >= 500 : error instanceof KubeError;
}

/** Whether the failure is transient and the server is there. A person should not wait for one that is not. */
export function isServerFault(error: unknown): boolean {
  return error instanceof ConnectionError ? error.code === 'ECONNRESET' : isTransient(error);
}

export function isTimeout(error: unknown): boolean {
  return error instanceof ConnectionError && error.cause instanceof DeadlineError;
}

/** Whether a write failed because the object was changed, created or deleted since we read it. */
export function isStaleWrite(error: unknown): boolean {
  // For a create, it is the namespace that is not found.
  return hasStatus(error, 409) || (hasStatus(error, 404) && error.access.verb !== 'create');
}

/** Such as "list configmaps kube-system/name". */
export function describeAccess(access: Access): string {
  const object = [access.namespace, access.name].filter((part) => part !== undefined).join('/');
  return `${access.verb} ${resourceName(access)}${object && ` ${object}`}`;
}

function resourceName({ resource, subresource }: Access): string {
  return subresource === undefined ? resource.plural : `${resource.plural}/${subresource}`;
}

function grantAdvice(access: Access): string {
  const group = apiGroup(access.resource);
  return (
    `Grant the verb "${access.verb}" on the resource "${resourceName(access)}"${group && ` of API group "${group}"`} ` +
    (access.namespace === undefined ? 'in a ClusterRole' : `in a Role in namespace ${access.namespace}`)
  );
}
