// Who asks which DNS: kube-apiserver's pods, the host resolver, the cluster's CoreDNS and metrics-server.
import { describe, expect } from 'vitest';
import { readHostResolverManifests } from '../../support/chart.ts';
import { CONFIG_MAPS, PODS } from '../../support/cluster.ts';
import { DEPLOYMENTS } from '../../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectWarning } from '../../support/doctor/expectations.ts';
import { DNS_IP, HOST_RESOLVER_IP } from '../../support/doctor/isolated-rig.ts';
import { apiServerPod, clusterDns, OURS, pod, workload } from '../../support/doctor/objects.ts';
import { test, type World } from '../../support/doctor/world.ts';
import { configMap, edgeNode } from '../../support/objects.ts';
import { nodeLocalDns } from '../../support/wiring/corefiles.ts';

const UNWIRED = { dnsPolicy: undefined, dnsConfig: undefined };
const CLUSTER_DNS_IP = '127.96.0.54';

const forwardTo = (world: World, address: string) =>
  world.edit(`${CONFIG_MAPS}/${OURS}-corefile`, ({ data }) => {
    data.Corefile = data.Corefile.replace('10.96.0.10', address);
  });

describe("kube-apiserver's pods", () => {
  function named(name: string, labels: object, spec: object = {}) {
    const object = apiServerPod({ ...UNWIRED, ...spec });
    return {
      ...object,
      metadata: { ...object.metadata, name, labels, annotations: labels.component && object.metadata.annotations },
    };
  }

  test('two that are not set up are two findings', async ({ world }) => {
    await world.replaceApiServer(named('a', { component: 'kube-apiserver' }, { host: 'master-a' }));
    await world.cluster.create(named('b', { component: 'kube-apiserver' }, { host: 'master-b' }));
    const { findings, message } = await expectFailure(world, 'apiserver-resolver wrong-nameserver');
    expect(message).toMatch(/\(and 1 more\)$/);
    expect(findings).toMatchObject(
      ['a', 'b'].map((name) => ({
        status: 'fail',
        subject: `pod/${name}`,
        fix: expect.stringContaining(`On master-${name},`),
      })),
    );
  });

  test('those with other labels, or none, are found', async ({ world }) => {
    await world.cluster.create(pod('metrics-apiserver', 'cloud-1'));
    await world.replaceApiServer(named('api', { 'k8s-app': 'kube-apiserver' }));
    const found = async () => (await expectFailure(world, 'apiserver-resolver wrong-nameserver')).findings;
    expect(await found()).toMatchObject([{ subject: 'pod/api', fix: expect.not.stringContaining('/etc/kubernetes') }]);
    await world.cluster.delete(`${PODS}/api?gracePeriodSeconds=0`);
    await world.cluster.create(named('control-plane-0', { app: 'apiserver' }), named('kube-apiserver-master', {}));
    expect(await found()).toMatchObject([{ subject: 'pod/control-plane-0' }, { subject: 'pod/kube-apiserver-master' }]);
  });

  test("one with any name is found on a control-plane node, and an edge kubelet's is not believed", async ({
    world,
  }) => {
    await world.cluster.label('cloud-1', { 'node-role.kubernetes.io/master': '' });
    await world.cluster.create(
      named('plane', {}, { host: 'cloud-1' }),
      named('fake', { component: 'kube-apiserver' }, { host: 'edge-1' }),
    );
    expect((await world.doctor()).of('apiserver-resolver').findings).toMatchObject([{ subject: 'pod/plane' }]);
  });
});

describe('the host resolver', () => {
  const ETCD_BY_NAME = ['--etcd-servers=https://etcd-1:2379'];
  const wiredTo = (address: string, flags = ETCD_BY_NAME) =>
    apiServerPod({ flags, dnsConfig: { nameservers: [address] } });

  async function install(world: World, host: string) {
    const { objects, hostPod: template } = readHostResolverManifests();
    await world.cluster.create(...objects.filter(({ kind }) => ['ConfigMap', 'DaemonSet'].includes(kind)));
    await world.startPod(pod('resolver', host, {}, template.metadata.labels));
  }

  test('a healthy one passes, and is asked only from its own host', async ({ world }) => {
    await install(world, 'master');
    await world.replaceApiServer(wiredTo(HOST_RESOLVER_IP));
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
    expect(report.of('dns-answers').message).toMatch(/^2 DNS servers .* only when doctor runs on its host/);
    expect(report.of('api-access').message).toContain(`Deployment kube-system/${OURS} has`);

    await world.cluster.patch(`${PODS}/resolver/status`, { status: { hostIP: '127.0.0.1' } });
    const onHost = async () =>
      JSON.parse((await world.rig.runOnHost(['doctor', '--output=json'])).stdout).checks.find(
        ({ id }) => id === 'dns-answers',
      );
    expect((await onHost()).message).toContain('3 DNS servers answered as planned for 4 of 4 names.');
    world.routes.set('host-resolver', world.staleDns.port);
    expect((await onHost()).findings).toMatchObject([
      { status: 'fail', subject: 'pod/resolver', fix: expect.stringMatching(/host-writer .*spec.nodeName=master$/) },
    ]);
  });
});

describe("the cluster's own CoreDNS", () => {
  async function wireClusterDns(world: World) {
    await forwardTo(world, CLUSTER_DNS_IP);
    await world.cluster.create(...clusterDns());
    await world.sync();
    await world.paste(`${OURS} setup coredns --kubeconfig=${world.rig.kubeconfig}`);
  }

  test('of a Deployment at zero beside a DaemonSet, the one that runs is named', async ({ world }) => {
    await world.edit(`${DEPLOYMENTS}/${OURS}`, ({ spec }) => spec.template.spec.containers.pop());
    const [config, deployment, service] = clusterDns();
    await world.cluster.create(
      config,
      service,
      { ...deployment, kind: 'DaemonSet' },
      { ...deployment, spec: { ...deployment.spec, replicas: 0 } },
    );
    expect((await expectFailure(world, 'dns-config records-not-served')).fix).toMatch(/--workload=daemonset\/coredns$/);
  });

  test("an imported zone block, a view, a rewrite and node-local-dns, take a node's name past the records", async ({
    world,
  }) => {
    await wireClusterDns(world);
    await world.join(edgeNode('till.site.example'));
    await world.edit(`${DEPLOYMENTS}/coredns`, ({ spec }) => delete spec.template.spec.volumes[0].configMap.items);
    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data.Corefile += 'import /etc/coredns/*.server\n';
      data['site.server'] = 'site.example:53 {\n  whoami\n}\n';
    });
    expect((await expectWarning(world, 'dns-config records-bypassed')).message).toMatch(
      /till\.site\.example.*site\.server/,
    );

    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data['site.server'] = "site.example:53 {\n view tills {\n expr name() startsWith 'till'\n }\n whoami\n}\n";
    });
    expect((await expectWarning(world, 'dns-config records-bypassed')).message).toMatch(
      /till\.site\.example.*view "tills"/,
    );
    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      delete data['site.server'];
      data.Corefile = data.Corefile.replace('errors', 'rewrite name cloud-1 cloud-1.example');
    });
    expect((await expectWarning(world, 'dns-config records-bypassed')).message).toContain(
      'changes the query for cloud-1 ',
    );

    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data.Corefile = data.Corefile.replace(/rewrite.*/, '');
    });
    const { Corefile, daemonSet } = nodeLocalDns();
    await world.cluster.create(configMap('node-local-dns', { Corefile }), daemonSet);
    expect((await expectWarning(world, 'dns-config records-bypassed')).message).toMatch(
      /node-local-dns answers for cloud-1/,
    );
  });

  test('a wrong answer from a zone without the records is fixed there, in the cluster that was examined', async ({
    world,
  }) => {
    await wireClusterDns(world);
    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data.Corefile += 'edge-1:53 {\n  whoami\n}\n';
    });
    for (const { metadata } of await world.podsOf('coredns')) world.routes.set(metadata.name, world.staleDns.port);
    const { fix } = await expectFailure(world, 'dns-answers dns-wrong-answer');
    expect(fix).not.toContain('delete');
    await expectFixWorks(world, { id: 'dns-config', fix: /again: (.*)/.exec(fix)[1] });
  });

  describe('metrics-server', () => {
    const PATH = '/apis/apps/v1/namespaces/default/deployments/metrics';
    const FLAG = '--kubelet-preferred-address-types';
    function install(world: World, ...args: string[]) {
      const object = workload('Deployment', 'metrics', { image: 'registry.example/metrics-server:v0.7.2', args });
      return world.cluster.create({ ...object, metadata: { name: 'metrics', namespace: 'default' } });
    }
    const podOf = async (world: World) => (await world.cluster.get(PATH)).spec.template.spec;

    test('prefers InternalIP, and only our DNS knows the nodes', async ({ world }) => {
      await install(world, `${FLAG}=InternalIP,ExternalIP,Hostname`, '--metric-resolution=15s');
      await expectFixWorks(world, await expectWarning(world, 'scrapers scraper-misses-tunnel'));
      expect(await podOf(world)).toMatchObject({
        containers: [{ args: [`${FLAG}=Hostname,InternalIP,ExternalIP`, '--metric-resolution=15s'] }],
        dnsPolicy: 'None',
        dnsConfig: { nameservers: [DNS_IP], searches: ['default.svc.cluster.local', 'svc.cluster.local'] },
      });
    });

    test('prefers InternalIP, and keeps a resolver that knows the nodes', async ({ world }) => {
      await wireClusterDns(world);
      await install(world, FLAG, 'InternalIP', `${FLAG}=Hostname`);
      await expectFixWorks(world, await expectWarning(world, 'scrapers scraper-misses-tunnel'));
      expect(await podOf(world)).toMatchObject({
        containers: [{ args: [`${FLAG}=Hostname,InternalIP`] }],
        dnsPolicy: 'ClusterFirst',
      });
    });
  });
});
