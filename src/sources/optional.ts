import type { Reflector } from '../kube/cache/reflector.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject, Resource, Scope } from '../kube/resources.ts';
import { type Input, untilSynced, type WatchContext, watch } from './watch.ts';

/** Whether we have no right to a source, or the API server does not serve it. */
export function isUnavailable(error: unknown): boolean {
  return hasStatus(error, 403, 404);
}

/**
 * An input that holds up nothing while we may not read it. It goes on trying, so a new right needs no restart, and it
 * keeps what it has read if a right is taken away.
 */
export class OptionalInput<V> implements Input {
  readonly #context: WatchContext;
  readonly #required: readonly Input[];
  readonly #reflector: Reflector<KubeObject, V>;
  readonly #listeners: (() => void)[] = [];
  #unavailable = false;

  constructor(
    context: WatchContext,
    resource: Resource<KubeObject>,
    scope: Scope,
    select: (object: KubeObject) => V,
    required: readonly Input[],
  ) {
    this.#context = context;
    this.#required = required;
    // Whoever finds it unavailable at the start says so, once for all such inputs.
    const isExpected = (error: unknown): boolean => this.#noteIfUnavailable(error) && !this.#reflector.synced;
    this.#reflector = watch(context, resource, scope, select, isExpected);
    this.#reflector.onChange(() => {
      if (this.#reflector.current) this.#unavailable = false;
      this.#announce();
    });
  }

  get unavailable(): boolean {
    return this.#unavailable;
  }

  get subject(): string {
    return this.#reflector.subject;
  }

  get values(): readonly V[] {
    return this.#reflector.values;
  }

  get synced(): boolean {
    return this.#unavailable || this.#reflector.synced;
  }

  get current(): boolean {
    return this.#unavailable || this.#reflector.current;
  }

  get staleSince(): number | undefined {
    return this.#unavailable ? undefined : this.#reflector.staleSince;
  }

  get lastError(): unknown {
    return this.#reflector.lastError;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  refresh(): Promise<number> {
    return this.#reflector.refresh().catch((error: unknown) => this.#ignoreIfUnavailable(error));
  }

  async catchUp(notBefore: number): Promise<void> {
    if (this.#unavailable) return;
    await this.#reflector.catchUp(notBefore).catch((error: unknown) => this.#ignoreIfUnavailable(error));
  }

  async run(): Promise<void> {
    // A kube-apiserver that is starting refuses everything. Once it serves the other inputs, a refusal is meant.
    if (await untilSynced(this.#required, this.#context.signal)) await this.#reflector.run();
  }

  #noteIfUnavailable(error: unknown): boolean {
    if (!isUnavailable(error)) return false;
    if (!this.#unavailable && this.#required.every((input) => input.synced)) {
      this.#unavailable = true;
      this.#announce();
    }
    return true;
  }

  #ignoreIfUnavailable(error: unknown): number {
    if (!this.#noteIfUnavailable(error)) throw error;
    return 0;
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}
