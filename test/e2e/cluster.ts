// What the tests do to the cluster, with the commands that a user has.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CHART, helm, RELEASE } from '../support/chart.ts';
import { runProgram } from '../support/controller.ts';
import { EDGE_LABEL, KUBELET_SERVICE_PORTS } from '../support/objects.ts';
import { runProcess, scratch } from '../support/process.ts';
import { toolPath } from '../support/tools/tools.ts';
import { until } from '../support/wait.ts';
import { imageValues, settings } from './settings.ts';

export const OURS = '--selector=app.kubernetes.io/name=tunnel-dns-controller';
export const HOST_RESOLVERS = '--selector=app.kubernetes.io/name=tunnel-dns-controller-host-resolver';
export const HOST_WRITERS = '--selector=app.kubernetes.io/name=tunnel-dns-controller-host-writer';
export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const KUBECONFIG = `--kubeconfig=${settings.E2E_KUBECONFIG}`;

export const fixture = (name: string) => readFileSync(join(import.meta.dirname, 'fixtures', name), 'utf8');
export const eventually = <T>(what: string, check: () => Promise<T>) => until(what, check, 120_000, 250);

export function inNamespace(namespace: string) {
  const common = [KUBECONFIG, `--namespace=${namespace}`];
  const cache = `--cache-dir=${scratch()}`;

  async function kubectl(args: string[], input?: string) {
    const { status, stdout, stderr } = await runProcess(toolPath('kubectl'), [...common, cache, ...args], { input });
    if (status !== 0) throw new Error(`kubectl ${args.join(' ')}: ${stderr}`);
    return stdout;
  }
  const get = async (...args: string[]) => JSON.parse(await kubectl(['get', '--output=json', ...args]));
  const apply = (...items: object[]) =>
    kubectl(['apply', '--filename=-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const remove = (...args: string[]) => kubectl(['delete', '--ignore-not-found', ...args]);

  /** Runs a script from fixtures/ in the controller's image, for its Node. Returns once it has started. */
  async function startPod(name: string, script: string, ...args: string[]) {
    const command = ['node', '--input-type=module', '--eval', fixture(script), ...args];
    const containers = [{ name, image: settings.E2E_IMAGE, command }];
    const spec = { containers, restartPolicy: 'Never', terminationGracePeriodSeconds: 1 };
    await apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name, labels: { e2e: name } }, spec });
    await eventually(`pod ${name}`, async () => (await get('pod', name)).status.phase !== 'Pending');
  }

  /** Installs or upgrades a chart, and returns the notes. */
  const installChart = (chart: string, { dns = {}, ...values }, ...flags: string[]) =>
    helm(['upgrade', '--install', RELEASE, chart, ...common, ...flags], {
      namespace,
      image: imageValues(settings.E2E_IMAGE),
      dns: { image: imageValues(settings.E2E_COREDNS_IMAGE), ...dns },
      ...values,
    });

  return {
    kubectl,
    get,
    apply,
    remove,
    startPod,
    awaitSuccess: (pod: string) =>
      kubectl(['wait', `pod/${pod}`, '--for=jsonpath={.status.phase}=Succeeded', '--timeout=2m']),
    clusterIP: async (service: string) => (await get('service', service)).spec.clusterIP,
    records: async () => (await get('configmap', 'yurt-tunnel-nodes')).data['tunnel-nodes'].split('\n'),
    labelEdge: (node: string, edge: boolean) =>
      kubectl(['label', '--overwrite', 'node', node, `${EDGE_LABEL}=${edge}`]),
    createTunnelService: () =>
      apply({
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'x-tunnel-server-internal-svc' },
        // After a long restart of kube-apiserver, the only node and all its pods may count as not ready for a moment.
        spec: { selector: { e2e: 'relay' }, ports: KUBELET_SERVICE_PORTS, publishNotReadyAddresses: true },
      }),
    helm: (...args: string[]) => helm([...args, ...common]),
    installChart,
    install: (values: object, ...flags: string[]) => installChart(CHART, values, ...flags),
    async uninstall() {
      await helm(['uninstall', RELEASE, '--ignore-not-found', ...common]);
      for (const selector of [OURS, HOST_RESOLVERS, HOST_WRITERS]) {
        await eventually('our pods to go', async () => (await get('pods', selector)).items.length === 0);
      }
    },
    /** How many connections the stand-in for the tunnel has passed on, read with `kubectl logs` through it. */
    relayed: async () => (await kubectl(['logs', 'relay'])).match(/relayed/g)?.length ?? 0,
    /** Runs a command of ours, which must succeed, and returns its output. */
    async run(...args: string[]) {
      const { status, stdout, stderr } = await runProgram([...args, ...common]);
      expect(status, stdout + stderr).toBe(0);
      return stdout;
    },
  };
}

/** For objects that name their own namespaces. */
export const anywhere = inNamespace('');

export async function theNode() {
  const { items } = await inNamespace('default').get('nodes');
  expect(items, 'the cluster must have one node').toHaveLength(1);
  const { metadata, status } = items[0];
  return { name: metadata.name, address: status.addresses.find(({ type }) => type === 'InternalIP').address };
}
