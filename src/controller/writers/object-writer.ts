import type { V1ObjectReference } from '@kubernetes/client-node';
import type { Reflector } from '../../kube/cache/reflector.ts';
import type { Term } from '../../kube/election/term.ts';
import { isStaleWrite } from '../../kube/errors.ts';
import { type Claim, claimsOn, writerBetween } from '../../kube/field-managers.ts';
import type { KubeObject, ObjectRef, Resource } from '../../kube/resources.ts';
import { ExpectedError } from '../../lib/errors.ts';
import { quote } from '../../lib/text.ts';
import { now } from '../../lib/time.ts';
import type { Problem, ProblemReason } from '../../plan/problems.ts';
import type { Input } from '../../sources/watch.ts';
import type { Provenance } from '../caches.ts';
import type { Context } from '../context.ts';
import { during, type Leadership } from '../loop/leadership.ts';
import type { ReconcileResult, Reconciler } from '../loop/loop.ts';
import type { Reporter } from '../status/reporter.ts';
import { Contention } from './contention.ts';

export const UNDONE =
  'the API server accepted the write but stored something else, so a mutating admission webhook or policy undoes it';

export interface Write<T> {
  readonly action: 'write';
  /** Stands for the wanted state: to write the same goal twice is to repair someone else's edit. */
  readonly goal: string;
  /** The fields to set, as a merge patch. */
  readonly fields: { readonly metadata?: object; readonly [field: string]: unknown };
  /** Whether the object that the API server stored has them. */
  readonly isIn: (reply: T) => boolean;
  /** Returns the details for the log, which are worked out afterwards so as not to delay the write. */
  readonly onWritten: () => object;
}

export type Decision<T> = { readonly problems: readonly Problem[] } & (
  | Write<T>
  | { readonly action: 'none'; readonly goal: string }
  | { readonly action: 'blocked' }
);

/** An API object that we keep as the plan says. */
export interface ManagedObject<T extends KubeObject> {
  readonly name: string;
  readonly resource: Resource<T>;
  readonly ref: ObjectRef;
  /** Where our fields are in it. */
  readonly path: readonly string[];
  readonly cache: Pick<Reflector<T, Provenance>, 'only' | 'remember' | 'refresh'>;
  readonly inputs: readonly Input[];
  readonly contestedReason: ProblemReason;
  decide(): Decision<T>;
}

/** Carries out decisions on one object: only as leader, only from fresh inputs, and never in a hot loop. */
export class ObjectWriter<T extends KubeObject> implements Reconciler {
  readonly name: string;
  readonly target: string;
  readonly inputs: readonly Input[];
  readonly #context: Context;
  readonly #object: ManagedObject<T>;
  readonly #leadership: Leadership;
  readonly #reporter: Reporter;
  readonly #contention = new Contention();
  /** The claims on the object when it was last as it should be. */
  #settledClaims: readonly Claim[] = [];
  /** The term that the caches have caught up with. */
  #term: Term | undefined;
  #conflicted = false;

  constructor(context: Context, object: ManagedObject<T>, leadership: Leadership, reporter: Reporter) {
    this.name = object.name;
    this.target = object.resource.kind.toLowerCase();
    this.inputs = object.inputs;
    this.#context = context;
    this.#object = object;
    this.#leadership = leadership;
    this.#reporter = reporter;
  }

  async prepare(): Promise<void> {
    if (this.#conflicted) await this.#object.cache.refresh();
    this.#conflicted = false;
    const { term } = this.#leadership;
    // A precondition guards the object that is written, but not what it is made from: a standby's caches may lag.
    if (term) await Promise.all(this.inputs.map((input) => input.catchUp(term.othersStoppedBy)));
    this.#term = term;
  }

  reference(): V1ObjectReference {
    const { resource, ref, cache } = this.#object;
    return { apiVersion: resource.apiVersion, kind: resource.kind, ...ref, uid: cache.only?.value.uid };
  }

  async reconcile(): Promise<ReconcileResult> {
    const term = this.#term;
    const decision = this.#object.decide();
    try {
      return await this.#carryOut(decision, term);
    } finally {
      this.#reporter.report(this.name, [...decision.problems, ...this.#contested()], term && this.reference());
    }
  }

  async #carryOut(decision: Decision<T>, term: Term | undefined): Promise<ReconcileResult> {
    // The end of a contest is the absence of change, so nothing else would wake us for it.
    const outcome = (result: ReconcileResult['result']): ReconcileResult => ({
      result,
      requeueAfterMs: this.#contention.remainingMs(now()) || undefined,
    });
    if (decision.action === 'blocked') return outcome('blocked');
    if (decision.action === 'none') {
      this.#contention.found(decision.goal);
      this.#settledClaims = this.#claims();
      return outcome('unchanged');
    }
    if (!term?.isActive()) return outcome('standby');
    const delayMs = this.#contention.delayMs(decision.goal, now());
    if (delayMs > 0) return { result: 'blocked', requeueAfterMs: delayMs };
    await this.#write(decision, term);
    return outcome('written');
  }

  async #write({ goal, fields, isIn, onWritten }: Write<T>, term: Term): Promise<void> {
    const { client, log } = this.#context;
    const { resource, ref, path, cache } = this.#object;
    const current = cache.only;
    const editedBy = writerBetween(this.#settledClaims, this.#claims());
    const withMetadata = (metadata: object): T => ({ ...fields, metadata: { ...fields.metadata, ...metadata } }) as T;
    try {
      const written = current
        ? client.patch(resource, ref, withMetadata({ resourceVersion: current.version }), during(term))
        : client.create(resource, withMetadata(ref), during(term));
      const reply = await written;
      this.#settledClaims = claimsOn(reply, path);
      cache.remember(reply);
      if (!isIn(reply)) throw new ExpectedError(UNDONE);
    } catch (error) {
      this.#conflicted = isStaleWrite(error);
      throw error;
    }
    const repair = this.#contention.wrote(goal, now(), editedBy);
    log.info({ ...onWritten(), ...(repair && { repair, editedBy }) }, `${this.name} written`);
  }

  #claims(): readonly Claim[] {
    return this.#object.cache.only?.value.claims ?? [];
  }

  #contested(): Problem[] {
    if (this.#contention.remainingMs(now()) === 0) return [];
    const { resource, ref, contestedReason: reason } = this.#object;
    const subject = `${ref.namespace}/${ref.name}`;
    const { otherWriter } = this.#contention;
    const who =
      otherWriter === undefined ? 'A writer with no known field manager' : `The field manager ${quote(otherWriter)}`;
    const cause = `${who} keeps overwriting the ${this.name} in ${resource.kind} ${subject}.`;
    return [{ reason, subject, cause, fix: 'Stop it from managing them.' }];
  }
}
