import { createHash } from 'node:crypto';
import type { V1Pod } from '@kubernetes/client-node';
import type { Reflector } from '../../kube/cache/reflector.ts';
import type { Term } from '../../kube/election/term.ts';
import { hasStatus } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import { ExpectedError } from '../../lib/errors.ts';
import { PRODUCT } from '../../lib/product.ts';
import type { Selector } from '../../lib/selector.ts';
import type { OutputFacts } from '../../plan/snapshot.ts';
import { type Input, watch } from '../../sources/watch.ts';
import type { Caches, Provenance } from '../caches.ts';
import type { Context } from '../context.ts';
import { during, type Leadership } from '../loop/leadership.ts';
import type { ReconcileResult, Reconciler } from '../loop/loop.ts';
import type { Planner } from '../planner.ts';
import { UNDONE } from './object-writer.ts';
import { type DuePods, RefreshQueue } from './refresh-queue.ts';

const HASH = `${PRODUCT}/records-hash`;
/** A repair brings the old hash back, although a kubelet may have mounted the damage in between. */
const VERSION = `${PRODUCT}/records-version`;

/**
 * Annotates the pods that mount the ConfigMap with a hash of its records. Any change to a pod makes its kubelet
 * refresh the mount at once instead of in a minute, and an annotation restarts nothing.
 */
export class PodRefresher implements Reconciler {
  readonly name = 'refresh-pods';
  readonly target = 'pods';
  readonly cooldownMs = 1_000;
  readonly inputs: readonly Input[];
  readonly #context: Context;
  readonly #caches: Caches;
  readonly #planner: Planner;
  readonly #leadership: Leadership;
  readonly #pods: Reflector<V1Pod, { version: string | undefined; node: string }>;
  readonly #queue = new RefreshQueue();

  constructor(context: Context, selector: Selector, caches: Caches, planner: Planner, leadership: Leadership) {
    const scope = { namespace: context.settings.namespace, labelSelector: selector.text };
    this.#pods = watch(context, PODS, scope, ({ metadata, spec }) => ({
      version: metadata?.annotations?.[VERSION],
      node: spec?.nodeName ?? '',
    }));
    this.inputs = [this.#pods, ...caches.recordInputs];
    this.#context = context;
    this.#caches = caches;
    this.#planner = planner;
    this.#leadership = leadership;
  }

  async reconcile(): Promise<ReconcileResult> {
    const output = this.#caches.output.only;
    if (!output || !this.#isOurs(output.value)) return { result: 'unchanged' };
    const due = this.#podsWithout(output.version);
    if (due.cloud.length + due.edge.length === 0) return { result: 'unchanged' };
    const { term } = this.#leadership;
    if (!term) return { result: 'standby' };

    const hash = createHash('sha256')
      .update(output.value.text ?? '')
      .digest('hex')
      .slice(0, 16);
    const annotations = { [HASH]: hash, [VERSION]: output.version };
    const round = this.#queue.nextRound(due);
    const results = await Promise.allSettled(round.map((name) => this.#annotate(name, annotations, term)));
    const pods = round.filter((_, index) => results[index]?.status === 'fulfilled');
    const failed = round.filter((name) => !pods.includes(name));
    if (pods.length > 0) this.#context.log.info({ pods, failed, hash }, 'pods refreshed');
    // A cloud pod that always fails is in every round. A backoff for its sake would slow all the others.
    const failure = results.find(
      (result) => result.status === 'rejected' && (pods.length === 0 || hasStatus(result.reason, 429)),
    );
    if (failure?.status === 'rejected') throw failure.reason;
    return { result: 'written', requeueAfterMs: 0 };
  }

  /** Someone else's edit is about to be repaired, and must not be pushed to the kubelets. */
  #isOurs({ text, claims }: OutputFacts & Provenance): boolean {
    return claims.some(({ manager }) => manager === PRODUCT) || text === this.#planner.current().text;
  }

  #podsWithout(version: string): DuePods {
    const due = { cloud: [] as string[], edge: [] as string[] };
    for (const [name, { value }] of this.#pods.entries) {
      const onCloudNode = this.#caches.nodes.entries.get(value.node)?.value.edge === false;
      if (value.version !== version) due[onCloudNode ? 'cloud' : 'edge'].push(name);
    }
    return due;
  }

  async #annotate(name: string, annotations: Record<string, string>, term: Term): Promise<void> {
    const { client, settings } = this.#context;
    const ref = { namespace: settings.namespace, name };
    try {
      const reply = await client.patch(PODS, ref, { metadata: { annotations } }, during(term));
      this.#pods.remember(reply);
      if (reply.metadata?.annotations?.[VERSION] !== annotations[VERSION]) throw new ExpectedError(UNDONE);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
}
