// Today's build against what releases offered and stored. It may offer more, but never less.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { buildAt, installCoreDns, metricsOf } from '../compatibility/build.ts';
import { CHART_VALUES, COMMANDS, INPUTS, PLANS } from '../compatibility/cases.ts';
import { CHART, helm, RELEASE, RELEASED_HOST_RESOLVER_CHART } from '../support/chart.ts';
import { LEASE, OUTPUT, SERVICE } from '../support/cluster.ts';
import { QUICK_ELECTION } from '../support/controller.ts';
import { edgeNode, TUNNEL_IP } from '../support/objects.ts';
import { PROGRAM, RELEASED } from '../support/paths.ts';
import { scratch } from '../support/process.ts';
import { isWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

const today = buildAt(PROGRAM);
const released = (name: string) => JSON.parse(readFileSync(join(RELEASED, `${name}.json`), 'utf8'));
const caseOf = (entry: string) => entry.split(' @')[0];
const objectsIn = (text: string) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

/** Names each part of `old` that `now` lacks. More fields and more list entries, in any order, are fine. */
function lost(old, now, path = ''): string[] {
  if (typeof old !== 'object' || old === null) {
    return old === now ? [] : [`${path} was ${JSON.stringify(old)}, and is ${JSON.stringify(now)}`];
  }
  if (typeof now !== 'object' || now === null || Array.isArray(old) !== Array.isArray(now)) return [`${path} is gone`];
  if (!Array.isArray(old)) return Object.keys(old).flatMap((key) => lost(old[key], now[key], `${path}/${key}`));
  return old
    .filter((entry) => now.every((other) => lost(entry, other).length > 0))
    .map((entry) => `${path} lacks ${JSON.stringify(entry)}`);
}

describe('the command line', () => {
  test.for(COMMANDS)('%s has its flags, their choices and defaults, and their variables', async (command) => {
    expect(lost(released('flags')[command], await today.flags(command))).toEqual([]);
    expect(await today.run([...command.split(' '), '--no-such-flag'])).toMatchObject({ status: 2, stdout: '' });
  });

  test.for(['--help', '-h', 'help', '--version', '-V'])('%s exits 0', async (argument) => {
    expect(await today.run([argument])).toMatchObject({ status: 0, stdout: expect.stringMatching(/\S/) });
  });

  test.for(Object.keys(PLANS))('plan has the same output and exit status, by flags or variables: %s', async (name) => {
    const { json, ...rest } = released('plans')[name];
    const { problems, ...changes } = json;
    for (const through of ['flags', 'variables'] as const) {
      const result = await today.plan(name, through);
      expect(result).toMatchObject({ ...rest, json: changes });
      expect(lost(problems, result.json.problems)).toEqual([]);
    }
  });

  test('doctor has its check ids, JSON fields and exit status', async ({ rig, cluster: _empty }) => {
    expect(lost(released('doctor'), await today.doctor(rig.kubeconfig))).toEqual([]);
  });
});

describe('the controller', () => {
  const stored = released('stored');

  test.for(['SIGTERM', 'SIGINT'] as const)(
    'writes the same objects, serves the same metrics, and exits 0 after %s',
    async (signal, { cluster, proxy, start }) => {
      await cluster.create(...INPUTS);
      const controller = await start([...QUICK_ELECTION, `--hosts-file=${join(scratch(), 'hosts')}`], proxy);
      await expect.poll(() => cluster.get(OUTPUT)).toMatchObject(stored[OUTPUT]);
      await expect.poll(() => cluster.ports()).toEqual(stored[SERVICE].spec.ports);
      expect(lost(Object.keys(stored[LEASE].spec), Object.keys((await cluster.get(LEASE)).spec))).toEqual([]);

      await expect.poll(() => proxy.watching({ resource: 'nodes' })).toBe(true);
      proxy.disturb({ verb: 'watch', resource: 'nodes' }, (response) => response.end());
      await expect.poll(async () => lost(released('metrics'), await metricsOf(controller))).toEqual([]);
      expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 200]);
      expect(await controller.stop(signal)).toBe(0);
    },
  );

  const leases = Object.keys(stored).filter((entry) => caseOf(entry) === LEASE);

  test.for(leases)(
    'takes over with the released arguments, and rewrites nothing: %s',
    async (lease, { cluster, proxy, start }) => {
      await cluster.create(
        ...INPUTS.filter(({ kind }) => kind !== 'Service'),
        stored[OUTPUT],
        stored[SERVICE],
        stored[lease],
      );
      const { args } = (await render(RELEASED_HOST_RESOLVER_CHART)).Deployment[RELEASE].spec.template.spec.containers
        .controller;
      const local = args.filter((arg) => !/^--(hosts-file|.*-bind-address)=/.test(arg));
      const controller = await start(local, proxy);

      await controller.ready();
      await expect.poll(() => cluster.events('HostnameRefused')).not.toEqual([]);
      expect((await cluster.get(LEASE)).spec.leaseTransitions).toBe(stored[lease].spec.leaseTransitions + 1);

      await cluster.create(edgeNode('edge-3'));
      await expect.poll(() => cluster.records()).toContain(`${TUNNEL_IP}\tedge-3`);
      const writes = proxy.calls((call) => isWrite(call) && ['configmaps', 'services'].includes(call.resource));
      expect(writes.map(({ body }) => body)).toEqual([expect.stringContaining('edge-3')]);
    },
  );
});

describe('what setup wrote', () => {
  test.for(Object.keys(released('manifests')))(
    'a manifest is undone byte for byte, after a rerun too: %s',
    async (entry) => {
      const name = caseOf(entry);
      const { before, after } = released('manifests')[entry];
      const original = { status: 0, stdout: before };
      expect(await today.setUpApiServer(name, after, '--undo')).toMatchObject(original);

      const rerun = await today.setUpApiServer(name, after);
      expect(rerun.status).toBe(0);
      const [old, now] = [after, rerun.stdout].map((text) => parse(text).spec);
      // A rerun may add resolver options.
      expect(lost(old.dnsConfig.options, now.dnsConfig.options)).toEqual([]);
      expect({ ...now, dnsConfig: { ...now.dnsConfig, options: old.dnsConfig.options } }).toEqual(old);
      expect(await today.setUpApiServer(name, rerun.stdout, '--undo')).toMatchObject(original);
    },
  );

  test.for(Object.keys(released('kubeadm-patches')))(
    'a kubeadm patch, and its manifest, are undone: %s',
    async (entry) => {
      const { before, patch, after } = released('kubeadm-patches')[entry];
      const [manifest, patches] = [join(scratch(), 'kube-apiserver.yaml'), scratch()];
      const patchFile = join(patches, 'kube-apiserver+json.yaml');
      writeFileSync(manifest, after);
      writeFileSync(patchFile, patch);
      const files = [`--manifest=${manifest}`, `--kubeadm-patches=${patches}`, `--backup-dir=${scratch()}`];
      // With no wait, since a kube-apiserver on this machine's port 6443 is not the test's.
      expect(await today.run(['setup', 'apiserver', ...files, '--write', '--undo', '--timeout=0'])).toMatchObject({
        status: 0,
      });

      expect(existsSync(patchFile)).toBe(false);
      // The patch puts our flag in another place, and kubeadm does not keep the layout.
      const [old, now] = [before, readFileSync(manifest, 'utf8')].map((text) => parse(text));
      expect([...lost(old, now), ...lost(now, old)]).toEqual([]);
    },
  );

  test.for(Object.keys(released('coredns')))(
    'CoreDNS is left alone by a rerun, and undone: %s',
    async (name, { cluster, rig }) => {
      const { before, after } = released('coredns')[name];
      const { state, stop } = await installCoreDns(cluster, after);
      onTestFinished(() => void stop());
      const setup = (...args) => today.run(['setup', 'coredns', `--kubeconfig=${rig.kubeconfig}`, ...args]);

      expect(await setup()).toMatchObject({ status: 0 });
      expect(await state()).toEqual(after);
      expect(await setup('--undo')).toMatchObject({ status: 0 });
      expect(await state()).toEqual(before);
    },
  );
});

const byName = (entries, key = 'name') => Object.fromEntries(entries.map((entry) => [entry[key], entry]));

/** A chart's objects by kind and name, less what any release may change: texts, checksums, queries and versions. */
async function render(chart: string, values: object = {}) {
  const objects = {};
  for (const object of objectsIn(await helm(['template', RELEASE, chart, '--kube-version=1.34.0'], values))) {
    const { kind, metadata, spec } = object;
    delete metadata.labels['app.kubernetes.io/version'];
    object.data &&= Object.keys(object.data);
    object.rules &&= object.rules.flatMap(rightsOf);
    if (kind === 'PrometheusRule') object.spec = spec.groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
    if (kind === 'Deployment' || kind === 'DaemonSet') {
      const pod = spec.template;
      delete pod.metadata.labels['app.kubernetes.io/version'];
      delete pod.metadata.annotations['checksum/corefile'];
      pod.spec.containers = byName(pod.spec.containers);
      for (const container of Object.values(pod.spec.containers)) {
        container.image = container.image.replace(/:\d+\.\d+\.\d+$/, '');
        for (const probe of ['readinessProbe', 'livenessProbe']) container[probe] &&= container[probe].httpGet;
      }
    }
    objects[kind] = { ...objects[kind], [metadata.name]: object };
  }
  return objects;
}

function rightsOf({ apiGroups, resources, verbs, resourceNames = ['*'] }) {
  return [apiGroups, resources, verbs, resourceNames].reduce((rights, words) =>
    rights.flatMap((right) => words.map((word) => `${right} ${word}`)),
  );
}

/** The released host resolver had its controller in CoreDNS's pod. All that the values gave it must reach the writer. */
function withWriterApart(objects) {
  for (const [name, { spec }] of Object.entries(objects.DaemonSet ?? {})) {
    const { hostAliases, containers, volumes: _, ...shared } = spec.template.spec;
    const writer = { ...shared, hostAliases, containers: { controller: containers.controller } };
    objects.DaemonSet[name.replace(/resolver$/, 'writer')] = { spec: { template: { spec: writer } } };
    spec.template.spec = { ...shared, containers: { coredns: containers.coredns } };
    delete spec.template.metadata.annotations['kubectl.kubernetes.io/default-container'];
    const metrics = objects.Service[name];
    if (metrics) metrics.spec = { ports: metrics.spec.ports.map(({ name, port }) => ({ name, port })) };
  }
  return objects;
}

describe('the chart', () => {
  test.for(Object.keys(CHART_VALUES))(
    'renders the same objects and rights, and upgrades in place: %s',
    async (name) => {
      // The default request follows the benchmark, so it is set here as a user would set it.
      const values = { resources: { requests: { memory: '128Mi' } }, ...CHART_VALUES[name] };
      const old = await render(RELEASED_HOST_RESOLVER_CHART, values);
      const now = await render(CHART, values);
      expect(lost(withWriterApart(structuredClone(old)), now)).toEqual([]);
      // Kubernetes refuses any change to a selector, even an addition.
      for (const { kind, metadata, spec } of Object.values({ ...old.Deployment, ...old.DaemonSet })) {
        expect(now[kind][metadata.name].spec.selector).toEqual(spec.selector);
      }
    },
  );
});
