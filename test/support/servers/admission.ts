// A real admission webhook on loopback, whose answer a test can change at any time.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { CONFIG_MAPS, MUTATING_WEBHOOKS } from '../cluster.ts';
import { until } from '../wait.ts';
import type { Api } from './api.ts';
import { makeCertificate } from './certificates.ts';

export type Webhook = Awaited<ReturnType<typeof startWebhook>>;

/** Takes the `request` of an AdmissionReview, and returns its `response`. */
export type Answer = (request) => object;

export const allow: Answer = () => ({ allowed: true });

export const refuse =
  (message: string, code = 403): Answer =>
  () => ({ allowed: false, status: { code, message } });

/** Accepts the write, but puts back a ConfigMap's `data`, a Service's `spec` or a Pod's annotations. */
export const undo: Answer = ({ kind, oldObject }) => {
  const patch = {
    ConfigMap: [{ op: 'add', path: '/data', value: oldObject?.data ?? {} }],
    Service: oldObject && [{ op: 'replace', path: '/spec', value: oldObject.spec }],
    Pod: oldObject && [{ op: 'add', path: '/metadata/annotations', value: oldObject.metadata.annotations ?? {} }],
  }[kind.kind];
  return { allowed: true, patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch ?? [])).toString('base64') };
};

/**
 * Judges each create and update of a ConfigMap, a Service or `otherResources`, the test's own too. It allows them until
 * `answer` is set. Resolves once the API server calls it.
 */
export async function startWebhook(api: Api, otherResources: string[] = []) {
  const name = `test-${randomUUID()}`;
  const certificate = await makeCertificate('webhook');
  let called = false;
  const server = createServer(certificate, (incoming, response) => {
    json(incoming).then(
      ({ request, ...review }) => {
        called = true;
        const body = JSON.stringify({ ...review, response: { uid: request.uid, ...webhook.answer(request) } });
        response.writeHead(200, { 'Content-Type': 'application/json' }).end(body);
      },
      () => response.destroy(),
    );
  });
  const webhook = {
    answer: allow,
    /** The configuration stays until the cluster is reset, and has no effect. */
    stop: () => server.close().closeAllConnections(),
  };
  await once(server.listen(0, '127.0.0.1'), 'listening');

  await api.post(MUTATING_WEBHOOKS, {
    metadata: { name },
    webhooks: [
      {
        name: 'policy.test.example',
        clientConfig: {
          url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
          caBundle: Buffer.from(certificate.cert).toString('base64'),
        },
        rules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            operations: ['CREATE', 'UPDATE'],
            resources: ['configmaps', 'services', ...otherResources],
          },
        ],
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Ignore',
      },
    ],
  });
  await until('the webhook to be called', async () => {
    await api.post(`${CONFIG_MAPS}?dryRun=All`, { metadata: { name } });
    return called;
  });
  return webhook;
}
