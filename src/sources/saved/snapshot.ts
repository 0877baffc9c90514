// The inputs of the plan, from a file instead of a cluster.
import type { KubeObject } from '../../kube/resources.ts';
import { codeOf, messageOf, UserError } from '../../lib/errors.ts';
import { readChunks } from '../../lib/read-file.ts';
import { faultOf } from '../../lib/schema.ts';
import { matchesSelector, parseSelector } from '../../lib/selector.ts';
import { quote } from '../../lib/text.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { neededSources, SOURCES, toSnapshot } from '../table.ts';
import { readSavedObjects } from './objects.ts';
import { identitySchema, SCHEMAS } from './schemas.ts';

const MAX_MIB = 1024;
/** Of the objects that the plan uses, and of what it keeps of them. Both fit in the image's heap. */
const MAX_OBJECTS = 50_000;
const MAX_KEPT_MIB = 16;

/** `-` is standard input. `warn` is told what the file lacks, and about objects that are skipped. */
export async function savedSnapshot(
  path: string,
  settings: PlanSettings,
  warn: (line: string) => void,
): Promise<Snapshot> {
  const wanted = neededSources(settings).map((name) => {
    const scope = SOURCES[name].scope(settings);
    const selector = parseSelector(scope.labelSelector ?? '');
    return { name, source: SOURCES[name], scope, selector, found: new Map<string, unknown>() };
  });

  const spend = budget();
  const checkSpelling = spellingCheck(
    wanted.map(({ source }) => source.resource.kind),
    warn,
  );
  const visit = (kind: string, object: object): void => {
    checkSpelling(kind);
    const { name = '', namespace, labels } = identitySchema.safeParse(object).data?.metadata ?? {};
    for (const { source, scope, selector, found } of wanted) {
      if (kind !== source.resource.kind || isOfOtherGroup(object, source.resource.apiVersion)) continue;
      if (name !== (scope.name ?? name) || (scope.namespace && namespace && namespace !== scope.namespace)) continue;
      if (selector && !matchesSelector(selector, (labels ?? {}) as Record<string, string>)) continue;
      const { data = object, error } = SCHEMAS[kind]?.safeParse(object) ?? {};
      if (error && scope.name) throw new UserError(`in ${kind} ${name}, ${faultOf(error)}`);
      const facts = error ? undefined : source.toFacts(data as KubeObject, settings);
      spend([name, facts]);
      if (error) warn(`${kind} ${quote(name)} is skipped: ${faultOf(error)}.`);
      // Copies, since a string from a parser keeps alive the whole text that it was cut from.
      else found.set(structuredClone(name), structuredClone(facts));
    }
  };
  await readSavedObjects(readChunks(path, MAX_MIB * 1024), visit).catch((error: unknown) => {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    throw new UserError(`--from ${quote(path)} cannot be used: ${messageOf(error)}.`);
  });

  for (const { source, scope, found } of wanted) {
    if (found.size > 0 || source.protects) continue;
    const named = scope.name && ` ${scope.name} in namespace ${scope.namespace}, so it is treated as absent`;
    warn(`The file has no ${source.resource.kind}${named ?? ''}.`);
  }
  return toSnapshot(settings, (name) => [...(wanted.find((one) => one.name === name)?.found.values() ?? [])]);
}

/** Returns a function that counts one more object, of which `kept` stays in memory. */
function budget(): (kept: unknown) => void {
  let objects = 0;
  let length = 0;
  return (kept) => {
    length += JSON.stringify(kept).length;
    if (++objects > MAX_OBJECTS)
      throw new UserError(`it has more than the limit of ${MAX_OBJECTS} objects to plan from`);
    if (length > MAX_KEPT_MIB * 2 ** 20) {
      throw new UserError(`the fields to plan from are larger than the limit of ${MAX_KEPT_MIB} MiB`);
    }
  };
}

/** Returns a function that warns, once for each of `kinds`, of the wrong letter case, an extra space or a plural. */
function spellingCheck(kinds: readonly string[], warn: (line: string) => void): (kind: string) => void {
  const unwarned = new Set(['List', ...kinds, ...kinds.map((known) => `${known}List`)]);
  return (kind) => {
    const word = kind.trim().toLowerCase().replace(/s$/, '');
    const meant = [...unwarned].find((known) => known !== kind && known.toLowerCase() === word);
    if (meant === undefined) return;
    unwarned.delete(meant);
    warn(`Objects of kind ${quote(kind)} are ignored. Write the kind as ${quote(meant)}.`);
  };
}

/** Other projects have a Node or a Service too, such as Longhorn and Knative. */
function isOfOtherGroup({ apiVersion }: { apiVersion?: unknown }, ours: string): boolean {
  const group = typeof apiVersion === 'string' ? apiVersion.slice(0, apiVersion.indexOf('/') + 1) : '';
  return group.includes('.') && !ours.startsWith(group);
}
