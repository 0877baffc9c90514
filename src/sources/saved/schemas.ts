// The fields that the plan reads of each kind. No API server has validated a saved object.
import * as z from 'zod/mini';
import { maybe, text } from '../../lib/schema.ts';

const fields = (shape: Record<string, z.ZodMiniType>): z.ZodMiniType => maybe(z.object(shape));

// These two stop at the first error. z.record and z.array collect them all, which a long list has no room for.
const isText = (value: unknown): boolean => z.validate(text, value);
const isTextMap = (map: unknown): boolean => z.validate(z.object({}), map) && Object.values(map).every(isText);
const texts = maybe(z.pipe(z.custom<Record<string, z.input<typeof text>>>(isTextMap), z.record(z.string(), text)));
const listOf = (item: z.ZodMiniType): z.ZodMiniType => {
  const upToFirstError = (list: unknown): unknown =>
    Array.isArray(list) ? list.slice(0, list.findIndex((one) => !z.validate(item, one)) + 1 || undefined) : list;
  return maybe(z.pipe(z.transform(upToFirstError), z.array(item)));
};

export const identitySchema = z.object({
  metadata: z.object({ name: text, namespace: z.optional(text), labels: z.optional(z.unknown()) }),
});

const metadata = z.object({ name: text, labels: texts });
const port = z.object({
  name: maybe(text),
  protocol: maybe(text),
  port: z.number(),
  targetPort: maybe(z.union([z.number(), z.string()])),
});

const container = z.object({
  name: maybe(text),
  image: maybe(text),
  command: listOf(text),
  args: listOf(text),
  env: listOf(z.object({ name: text, value: maybe(text) })),
});
const webhookConfiguration = z.object({
  metadata,
  webhooks: listOf(z.object({ clientConfig: fields({ url: maybe(text) }) })),
});

/** By kind. */
export const SCHEMAS: Readonly<Record<string, z.ZodMiniType>> = {
  Node: z.object({
    metadata: z.object({ name: text, labels: texts, creationTimestamp: maybe(text) }),
    spec: fields({ taints: listOf(z.object({ key: maybe(text) })) }),
    status: fields({
      addresses: listOf(z.object({ type: maybe(text), address: maybe(text) })),
      conditions: listOf(z.object({ type: maybe(text), status: maybe(text) })),
    }),
  }),
  Service: z.object({
    spec: fields({ type: maybe(text), clusterIP: maybe(text), clusterIPs: listOf(text), ports: listOf(port) }),
    status: fields({ loadBalancer: fields({ ingress: listOf(z.object({ ip: maybe(text) })) }) }),
  }),
  ConfigMap: z.object({
    metadata: fields({ annotations: texts }),
    data: texts,
    binaryData: texts,
    immutable: maybe(z.boolean()),
  }),
  Pod: z.object({
    metadata,
    spec: fields({
      nodeName: maybe(text),
      containers: listOf(container),
      dnsConfig: fields({ searches: listOf(text) }),
    }),
  }),
  ValidatingWebhookConfiguration: webhookConfiguration,
  MutatingWebhookConfiguration: webhookConfiguration,
};
