// Calls to kubelets: which nodes are called, and what their replies are taken to mean.
import { describe, expect, onTestFinished } from 'vitest';
import { runProgram } from '../../support/controller.ts';
import { requestServingCertificate } from '../../support/doctor/certificate-request.ts';
import { expectFailure, expectFixWorks } from '../../support/doctor/expectations.ts';
import { HOST_DNS_IP } from '../../support/doctor/isolated-rig.ts';
import { NO_HANDSHAKE } from '../../support/doctor/kubelet.ts';
import { apiServerPod, edgeNodeIn, OURS, POOL, pod } from '../../support/doctor/objects.ts';
import { keepDoing, test, type World, worldWith } from '../../support/doctor/world.ts';
import { EDGE_LABEL, edgeNode } from '../../support/objects.ts';
import { freePort } from '../../support/process.ts';
import { latency } from '../../support/servers/faults.ts';
import { startProxy } from '../../support/servers/proxy.ts';
import { until } from '../../support/wait.ts';

const commandIn = (fix: string) => /run: (.*)$/.exec(fix)[1];

describe('only a reply from a kubelet is a pass', () => {
  test("a 400 is a kubelet's only if it speaks of the container", async ({ world }) => {
    world.tunnel.answer = (host) => [
      400,
      host === 'edge-1'
        ? 'container "main" in pod "agent-1" is waiting to start: ContainerCreating'
        : `node "${host}" not found`,
    ];
    expect((await world.doctor()).of('kubelet-reach').findings).toMatchObject([
      {
        status: 'fail',
        subject: 'node/edge-2',
        message: expect.stringContaining('HTTP 400 node "Shop-2" not found'),
      },
    ]);
  });

  test("the tunnel's replies are told apart after kube-apiserver has passed them on", async ({ world }) => {
    await world.join(
      ...[401, 403, 404, 405, 500, 503].map((status) => edgeNode(`says-${status}`)),
      edgeNode('says-nothing'),
    );
    world.tunnel.answer = (host) => {
      const [, word = '200'] = /^says-(.*)/.exec(host) ?? [];
      return word === 'nothing' ? word : [Number(word), 'something \u001b[2Jnew'];
    };
    const { findings } = (await world.doctor()).of('kubelet-reach');
    expect(Object.fromEntries(findings.map(({ subject, cause }) => [subject, cause]))).toEqual({
      'node/says-401': 'client-certificate',
      'node/says-403': 'kubelet-forbids',
      'node/says-404': 'wrong-kubelet',
      'node/says-405': 'debugging-handlers-off',
      'node/says-500': 'unknown-reply',
      'node/says-503': 'agent-down',
      'node/says-nothing': 'agent-down',
    });
    expect(findings.find(({ cause }) => cause === 'unknown-reply').message).toMatch(
      /HTTP 500 .*something \\u001b\[2Jnew/,
    );
  });

  test('the tunnel server has crashed, behind a relay that still accepts', async ({ world }) => {
    world.tunnel.noHandshake = NO_HANDSHAKE.closed;
    expect((await expectFailure(world, 'kubelet-reach tunnel-unreachable')).message).toContain('EOF');
  });

  test('a node with no pod in kube-system is asked about another pod, or is skipped', async ({ world }) => {
    await world.cluster.create(edgeNode('edge-3'), edgeNode('edge-4'));
    await Promise.all(['edge-3', 'edge-4'].map(world.published));
    const app = pod('app', 'edge-3');
    await world.startPod({ ...app, metadata: { name: 'app', namespace: 'default' } });
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
    expect(report.of('kubelet-reach').message).toMatch(/on 4 of 5 nodes: /);
    expect(world.tunnel.calls.sort()).toEqual(['Shop-2:10250', 'edge-1:10250', 'edge-3:10250']);
    expect((await world.doctor('--node=edge-4')).of('kubelet-reach')).toMatchObject({
      status: 'skip',
      message: expect.stringContaining('no pod on edge-4'),
    });
  });
});

describe('certificates', () => {
  test('a kubelet has no serving certificate', async ({ world }) => {
    const requests = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
    await requestServingCertificate(world, 'cloud-1', 'csr-1');
    await requestServingCertificate(world, 'edge-1', 'csr-2');
    world.cloudKubelet.noHandshake = NO_HANDSHAKE.alert80;
    const { id, fix } = await expectFailure(world, 'kubelet-reach serving-certificate');
    await world.paste(commandIn(fix));
    const { items } = await world.cluster.get(requests);
    expect(items.map(({ status }) => status.conditions?.[0].type)).toEqual(['Approved', undefined]);
    world.cloudKubelet.noHandshake = undefined;
    expect((await world.doctor()).of(id).status).toBe('pass');
  });
});

describe('a node that is called at its own address', () => {
  test('an edge node lacks its label', async ({ world }) => {
    await world.cluster.label('edge-1', { [EDGE_LABEL]: null });
    await expect.poll(() => world.dns.lookup('edge-1')).toEqual(['127.168.1.2']);
    const { id, fix } = await expectFailure(world, 'kubelet-reach kubelet-unreachable');
    expect(fix).toContain(POOL);
    await expectFixWorks(world, { id, fix: commandIn(fix) });
  });
});

describe('before the tunnel', () => {
  test("our DNS is down, and Go's error names the host's nameserver", async () => {
    const world = await worldWith({ hostNameserver: true });
    world.routes.set('kube-apiserver', await freePort());
    const notReached = await expectFailure(world, 'kubelet-reach lookup-fails', '--node=edge-2');
    expect(notReached.message).toContain(`lookup Shop-2 on ${HOST_DNS_IP}:53: no such host`);
    expect(notReached.fix).not.toContain('setup');

    await world.scale(OURS, 0);
    const down = await world.doctor('--node=edge-2');
    expect(down.failures).toEqual(['controller pod-down', 'dns-answers pod-down', 'kubelet-reach pod-down']);
    world.routes.clear();
    await expectFixWorks(world, down.of('kubelet-reach'));
  });

  test('kube-apiserver has HTTPS_PROXY', async () => {
    const variables = { HTTPS_PROXY: 'http://user:secret@127.0.0.1:3128', NO_PROXY: '127.0.0.0/8' };
    const world = await worldWith({ apiServerEnv: variables });
    const withEnv = (values: object) => {
      const object = apiServerPod();
      object.spec.containers[0].env = Object.entries(values).map(([name, value]) => ({ name, value }));
      return world.replaceApiServer(object);
    };
    await withEnv(variables);
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      {
        id: 'apiserver-flags',
        cause: 'https-proxy',
        fix: expect.stringContaining('add cloud-1,edge-1,shop-2 to NO_PROXY'),
      },
      {
        id: 'kubelet-reach',
        cause: 'https-proxy',
        message: expect.stringContaining('proxyconnect'),
        fix: expect.stringContaining('NO_PROXY'),
      },
    ]);
    expect(JSON.stringify(report.checks)).not.toContain('secret');
    await withEnv({ ...variables, NO_PROXY: 'cloud-1,edge-1,shop-2' });
    expect((await world.doctor()).of('apiserver-flags').status).toBe('pass');
  });
});

describe('sites', () => {
  const siteName = (index: number) => `site-${String(index).padStart(2, '0')}`;
  const siteOf = (host: string) => host.slice(0, 'site-00'.length);

  function addSites(world: World, sites: number, nodesEach: number, labelled = true) {
    const nodes = Array.from({ length: sites * nodesEach }, (_, index) => {
      const site = siteName(Math.floor(index / nodesEach));
      return edgeNodeIn(`${site}-${index % nodesEach}`, labelled ? { [POOL]: site } : {});
    });
    return world.join(...nodes);
  }
  const calledNodes = ({ tunnel }: World) => tunnel.calls.splice(0).filter((host) => host.startsWith('site-'));

  test('one node in each site is called, and the sites that are cut off are named', async ({ world }) => {
    await addSites(world, 60, 3);
    const healthy = (await world.doctor()).of('kubelet-reach');
    expect(healthy).toMatchObject({
      status: 'pass',
      message: expect.stringContaining('63 of 183 nodes, in 60 of 60 sites'),
    });
    expect(calledNodes(world).map(siteOf).sort()).toEqual(Array.from({ length: 60 }, (_, index) => siteName(index)));

    const lost = Array.from({ length: 10 }, (_, index) => siteName(7 + 5 * index));
    world.tunnel.answer = (host) => (lost.includes(siteOf(host)) || host === 'site-01-0' ? 503 : 200);
    const { message, findings } = await expectFailure(world, 'kubelet-reach agent-down');
    expect(message).toContain(`10 of 60 sites cannot be reached: ${lost.join(', ')}.`);
    expect(findings.map(({ site }) => site).sort()).toEqual(['site-01', ...lost, ...lost].sort());

    // One node's agent is down in site-01, whose other nodes answer.
    const { stdout } = await runProgram(['doctor', `--kubeconfig=${world.rig.kubeconfig}`]);
    expect(stdout.replace(/\s+/g, ' ').match(/10 of 60 sites|call to site-[\d-]+/g)).toEqual([
      '10 of 60 sites',
      'call to site-07-0',
      'call to site-01-0',
    ]);
  });

  test("no node is skipped where the search for its pod waits in a busy server's queue", async ({ world }) => {
    const proxy = await startProxy(world.rig);
    onTestFinished(() => proxy.stop());
    proxy.inject(({ query }) => query.get('fieldSelector')?.startsWith('spec.nodeName=edge-'), latency(5_500));
    expect((await world.doctor(`--kubeconfig=${proxy.kubeconfig}`)).of('kubelet-reach').status).toBe('pass');
    expect(world.tunnel.calls).toHaveLength(2);
  });

  test('with no labels, the sample is spread over the nodes', async ({ world }) => {
    await addSites(world, 20, 5, false);
    world.tunnel.answer = (host) => (siteOf(host) === 'site-13' ? 503 : 200);
    expect((await expectFailure(world, 'kubelet-reach agent-down')).message).toContain('site-13-');
    expect(calledNodes(world).length).toBeLessThanOrEqual(30);
  });

  test('--selector narrows the nodes, and --all calls each', async ({ world }) => {
    await addSites(world, 2, 40);
    await world.doctor(`--selector=${POOL}=site-01`);
    expect(world.tunnel.calls.splice(0)).toEqual(['site-01-0:10250']);

    world.tunnel.answer = (host) => (host === 'site-01-7' ? 503 : 200);
    const { findings } = await expectFailure(world, 'kubelet-reach agent-down', '--all');
    expect(findings).toMatchObject([{ subject: 'node/site-01-7', site: 'site-01' }]);
    expect(new Set(calledNodes(world)).size).toBe(80);

    expect(await runProgram(['doctor', `--kubeconfig=${world.rig.kubeconfig}`, '--selector=a=b'])).toEqual({
      status: 2,
      stdout: '',
      stderr: 'error: --selector: no node matches "a=b".\n',
    });
  });
});

test('nodes that join and leave all the time are no fault', async ({ world }) => {
  let next = 0;
  keepDoing(async () => {
    const index = next++;
    await Promise.all([
      world.cluster.create(edgeNode(`churn-${index}`)),
      world.cluster.deleteNode(`churn-${index - 3}`),
    ]);
  }, 100);
  await until('the first node to leave', () => next > 4);
  for (let run = 0; run < 3; run++) {
    const report = await world.doctor();
    expect(report.checks.filter(({ status }) => status !== 'pass')).toEqual([]);
  }
});
