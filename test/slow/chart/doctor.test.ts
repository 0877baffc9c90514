// The chart's scheduled doctor and `helm test`, under the rights that the chart gives them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CHART, helm, RELEASE, renderChart } from '../../support/chart.ts';
import { runProgram } from '../../support/controller.ts';
import { TUNNEL_SERVER } from '../../support/doctor/objects.ts';
import { moveToRaven } from '../../support/doctor/raven.ts';
import { RBAC } from '../../support/doctor/stage.ts';
import { test, type World } from '../../support/doctor/world.ts';
import { scratch } from '../../support/process.ts';
import { runHookPod } from '../../support/servers/hook-pods.ts';
import { startRig } from '../../support/servers/rig.ts';
import { until } from '../../support/wait.ts';

const ON = { doctor: { enabled: true } };
const LABEL = 'app.kubernetes.io/name=tunnel-dns-controller-doctor';

/** Gives the cluster the chart's doctor, and returns what runs its pod. */
async function installDoctor({ cluster, rig }: World, values: object = {}) {
  const chart = await renderChart({ ...ON, ...values }, '--show-only=templates/doctor/*.yaml');
  await cluster.create(...chart.objects);
  onTestFinished(async () => {
    const roles = ['roles', 'rolebindings'].flatMap((kind) => [`namespaces/kube-system/${kind}`, `cluster${kind}`]);
    const paths = ['/apis/batch/v1/namespaces/kube-system/cronjobs', ...roles.map((path) => `${RBAC}/${path}`)];
    for (const path of paths) await cluster.delete(`${path}?labelSelector=${LABEL}`);
  });
  const { serviceAccountName, containers } = chart.find('CronJob').spec.jobTemplate.spec.template.spec;
  const kubeconfig = rig.kubeconfigFor({ token: await cluster.tokenOf(serviceAccountName) });
  const file = join(scratch(), 'termination-log');
  const args = containers[0].args.map((arg) => arg.replace('/dev/termination-log', file));
  async function run(...more: string[]) {
    const result = await runProgram([...args, ...more], { env: { KUBECONFIG: kubeconfig } });
    return { ...result, message: readFileSync(file, 'utf8') };
  }
  return { run, user: `system:serviceaccount:kube-system:${serviceAccountName}` };
}

test.for(['yurt-tunnel', 'raven'])("with %s, it finds what an admin's doctor finds", async (profile, { world }) => {
  if (profile === 'raven') await moveToRaven(world);
  const { run } = await installDoctor(world, { controller: { profile } });
  const verdicts = (checks) => checks.map(({ id, status }) => `${id} ${status}`);
  const { stdout, status } = await run('--output=json');
  expect(verdicts(JSON.parse(stdout).checks), stdout).toEqual(verdicts((await world.doctor()).checks));
  expect(status).toBe(0);
  expect(stdout).not.toContain('lack the right');
});

test('it may write nothing, and read no Secret and no log outside kube-system', async ({ world }) => {
  const { user } = await installDoctor(world);
  const may = async (verb: string, resource: string, namespace: string, subresource?: string) => {
    const spec = { user, resourceAttributes: { verb, resource, subresource, namespace } };
    return (await world.cluster.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
  };
  expect(await may('get', 'pods', 'kube-system', 'log')).toBe(true);
  const forbidden = [
    may('get', 'pods', 'default', 'log'),
    may('get', 'pods', 'default', 'portforward'),
    may('list', 'pods', 'default'),
    may('get', 'configmaps', 'default'),
    may('get', 'secrets', 'kube-system'),
    may('create', 'pods', 'kube-system', 'exec'),
    may('patch', 'configmaps', 'kube-system'),
  ];
  expect(await Promise.all(forbidden)).not.toContain(true);
});

test('a failure leaves the start of the report as the termination message', async ({ world }) => {
  const { run } = await installDoctor(world);
  await world.scale(TUNNEL_SERVER, 0);
  const { status, stdout, message } = await run();
  expect(status).toBe(1);
  expect(message).toContain('No tunnel server is ready.');
  expect(stdout.startsWith(message)).toBe(true);
  expect(await run(`--termination-log=${scratch()}/missing/log`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: --termination-log: ENOENT/),
  });
});

test('it is off by default, `helm template` gives no hook, and a long name still fits', async () => {
  expect(JSON.stringify((await renderChart()).objects)).not.toContain('doctor');
  const { objects, find } = await renderChart({ ...ON, fullnameOverride: 'a'.repeat(53) });
  expect(JSON.stringify(objects)).not.toContain('helm.sh/');
  expect(find('CronJob').metadata.name).toHaveLength(52);
});

test('it installs on Kubernetes 1.18', async () => {
  const rig = await startRig({ version: '1.18' });
  onTestFinished(() => rig.stop());
  await helm(['install', RELEASE, CHART, `--kubeconfig=${rig.kubeconfig}`], ON);
  expect((await rig.api.get('/apis/batch/v1beta1/namespaces/kube-system/cronjobs')).items).toHaveLength(1);
});

test('`helm test` runs doctor, and fails with it', async ({ world }) => {
  const { rig, cluster } = world;
  const run = (args: string[], values?: object) => helm([...args, `--kubeconfig=${rig.kubeconfig}`], values);
  onTestFinished(async () => {
    await run(['uninstall', RELEASE, '--no-hooks']);
  });
  await run(['install', RELEASE, CHART, '--take-ownership', '--server-side=false'], ON);
  await world.sync();
  const file = join(scratch(), 'termination-log');

  for (const phase of ['Succeeded', 'Failed']) {
    const printed = run(['test', RELEASE]).catch(String);
    const report = await until('the pod', () => runHookPod(rig, cluster, [`--termination-log=${file}`]));
    expect(await printed, report).toMatch(new RegExp(`Phase: +${phase}`));
    await world.scale(TUNNEL_SERVER, 0);
  }
});
