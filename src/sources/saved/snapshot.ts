// The inputs of the plan, from a file instead of a cluster.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import * as z from 'zod/mini';
import type { KubeObject } from '../../kube/resources.ts';
import { codeOf, messageOf, UserError } from '../../lib/errors.ts';
import { matchesSelector, parseSelector } from '../../lib/selector.ts';
import { printable, quote } from '../../lib/text.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { neededSources, SOURCES, toSnapshot } from '../table.ts';
import { readSavedObjects } from './objects.ts';
import { MIB } from './pieces.ts';

const MAX_MIB = 1024;

// No API server has validated these objects. By hand, people write `true` and `9100` without quotes.
const text = z.pipe(
  z.union([z.string(), z.number(), z.boolean(), z.null()]),
  z.transform((value) => String(value ?? '')),
);
const maybe = (schema: z.ZodMiniType): z.ZodMiniType =>
  z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );
const texts = maybe(z.record(z.string(), text));
const fields = (shape: Record<string, z.ZodMiniType>): z.ZodMiniType => maybe(z.object(shape));
const listOf = (item: z.ZodMiniType): z.ZodMiniType => maybe(z.array(item));

const identitySchema = z.object({
  metadata: z.object({ name: text, namespace: z.optional(text), labels: z.optional(z.unknown()) }),
});
const nodeSchema = z.object({
  metadata: z.object({ name: text, labels: texts }),
  status: fields({ addresses: listOf(z.object({ type: maybe(text), address: maybe(text) })) }),
});
const serviceSchema = z.object({
  spec: fields({
    type: maybe(text),
    clusterIP: maybe(text),
    clusterIPs: listOf(text),
    ports: listOf(
      z.object({
        name: maybe(text),
        protocol: maybe(text),
        port: z.number(),
        targetPort: maybe(z.union([z.number(), z.string()])),
      }),
    ),
  }),
  status: fields({ loadBalancer: fields({ ingress: listOf(z.object({ ip: maybe(text) })) }) }),
});
const configMapSchema = z.object({ data: texts, binaryData: texts, immutable: maybe(z.boolean()) });
const SCHEMAS: Readonly<Record<string, z.ZodMiniType>> = {
  Node: nodeSchema,
  Service: serviceSchema,
  ConfigMap: configMapSchema,
};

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

  const visit = (kind: string, object: object): void => {
    const { name = '', namespace, labels } = identitySchema.safeParse(object).data?.metadata ?? {};
    for (const { source, scope, selector, found } of wanted) {
      if (kind !== source.resource.kind || name !== (scope.name ?? name)) continue;
      if (scope.namespace && namespace && namespace !== scope.namespace) continue;
      if (selector && !matchesSelector(selector, (labels ?? {}) as Record<string, string>)) continue;
      const { data = object, error } = SCHEMAS[kind]?.safeParse(object) ?? {};
      if (error && scope.name) throw new UserError(`in ${kind} ${name}, ${faultOf(error)}`);
      if (error) warn(`${kind} ${quote(name)} is skipped: ${faultOf(error)}.`);
      // Copies, since a string from a parser keeps alive the whole text that it was cut from.
      else found.set(structuredClone(name), structuredClone(source.toFacts(data as KubeObject, settings)));
    }
  };
  await readSavedObjects(bytesOf(path), visit).catch((error: unknown) => {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    throw new UserError(`--from ${quote(path)} cannot be used: ${messageOf(error)}.`);
  });

  for (const { source, scope, found } of wanted) {
    if (found.size > 0 || source.optional) continue;
    const named = scope.name && ` ${scope.name} in namespace ${scope.namespace}, so it is treated as absent`;
    warn(`The file has no ${source.resource.kind}${named ?? ''}.`);
  }
  return toSnapshot(settings, (name) => [...(wanted.find((one) => one.name === name)?.found.values() ?? [])]);
}

function faultOf({ issues }: z.core.$ZodError): string {
  return `${printable(issues[0]?.path.join('.') ?? '')} is missing or of the wrong type`;
}

async function* bytesOf(path: string): AsyncGenerator<Buffer> {
  const check = (size: number): void => {
    if (size > MAX_MIB * MIB) throw new UserError(`it is larger than the limit of ${MAX_MIB} MiB`);
  };
  if (path !== '-') check((await stat(path)).size);
  let size = 0;
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    size += chunk.length;
    check(size);
    yield chunk;
  }
}
