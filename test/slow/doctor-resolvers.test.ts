// Who asks which DNS: kube-apiserver's pods, the host resolver, the cluster's CoreDNS and metrics-server.
import { describe, expect } from 'vitest';
import { readHostResolverManifests } from '../support/chart.ts';
import { CONFIG_MAPS, PODS } from '../support/cluster.ts';
import { nodeLocalDns } from '../support/corefiles.ts';
import { DEPLOYMENTS } from '../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectPass, expectWarning } from '../support/doctor/expectations.ts';
import { DNS_IP, HOST_RESOLVER_IP } from '../support/doctor/isolated-rig.ts';
import { apiServerPod, clusterDns, OURS, pod, workload } from '../support/doctor/objects.ts';
import { RBAC } from '../support/doctor/stage.ts';
import { test, type World } from '../support/doctor/world.ts';
import { configMap, edgeNode } from '../support/objects.ts';

const UNWIRED = { dnsPolicy: undefined, dnsConfig: undefined };
const CLUSTER_DNS_IP = '127.96.0.54';

const forwardTo = (world: World, address: string) =>
  world.edit(`${CONFIG_MAPS}/${OURS}-corefile`, ({ data }) => {
    data.Corefile = data.Corefile.replace('10.96.0.10', address);
  });

describe("kube-apiserver's pods", () => {
  function named(name: string, labels: object, spec: object = {}) {
    const object = apiServerPod({ ...UNWIRED, ...spec });
    return { ...object, metadata: { ...object.metadata, name, labels } };
  }

  test('two that are not set up are two findings', async ({ world }) => {
    await world.replaceApiServer(named('a', { component: 'kube-apiserver' }, { host: 'master-a' }));
    await world.cluster.create(named('b', { component: 'kube-apiserver' }, { host: 'master-b' }));
    const { findings } = await expectFailure(world, 'apiserver-resolver', /\(and 1 more\)$/);
    expect(findings).toMatchObject(
      ['a', 'b'].map((name) => ({
        status: 'fail',
        subject: `pod/${name}`,
        fix: expect.stringContaining(`On master-${name},`),
      })),
    );
  });

  test.for([
    ['as by kops and Talos', 'api', { 'k8s-app': 'kube-apiserver' }],
    ['with no label', 'kube-apiserver-master', {}],
    ['with a label of its own', 'control-plane-0', { app: 'apiserver' }],
  ])('one that is labelled %s is found', async ([, name, labels], { world }) => {
    await world.replaceApiServer(named(name, labels));
    await world.cluster.create(pod('metrics-apiserver', 'cloud-1'));
    const { findings, fix } = await expectFailure(world, 'apiserver-resolver', /on master asks its host's resolver/);
    expect(findings).toHaveLength(1);
    expect(fix).not.toContain('/etc/kubernetes');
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

  test('a ClusterIP, with etcd known by name, is a hazard at boot', async ({ world }) => {
    await world.replaceApiServer(wiredTo(DNS_IP));
    const { fix } = await expectWarning(world, 'apiserver-resolver', /finds etcd by name \(etcd-1\).*may not start/);
    expect(fix).toContain('hostResolver.enabled=true');
    await install(world, 'master');
    expect((await expectWarning(world, 'apiserver-resolver', /finds etcd by name/)).fix).toContain(
      `--nameserver ${HOST_RESOLVER_IP}`,
    );
    await world.replaceApiServer(wiredTo(DNS_IP, ['--etcd-servers=https://127.0.0.1:2379']));
    await expectPass(world, 'apiserver-resolver');
  });

  test('a healthy one passes, and is asked only from its own host', async ({ world }) => {
    await install(world, 'master');
    await world.replaceApiServer(wiredTo(HOST_RESOLVER_IP));
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
    expect(report.of('dns-answers').message).toMatch(
      /^2 DNS servers .* host resolver on master, run doctor on that host/,
    );
    expect(report.of('api-access').message).toContain(`Deployment kube-system/${OURS} has`);

    await world.cluster.patch(`${PODS}/resolver/status`, { status: { hostIP: '127.0.0.1' } });
    const onHost = async () =>
      JSON.parse((await world.rig.runOnHost(['doctor', '--output=json'])).stdout).checks.find(
        ({ id }) => id === 'dns-answers',
      );
    expect((await onHost()).message).toBe('3 DNS servers answered as planned for 4 names.');
    world.routes.set('host-resolver', world.staleDns.port);
    expect((await onHost()).findings).toMatchObject([{ status: 'fail', subject: 'pod/resolver' }]);
  });

  test('a host has no ready writer', async ({ world }) => {
    await install(world, 'master');
    await world.replaceApiServer(wiredTo(HOST_RESOLVER_IP));
    const counts = { desiredNumberScheduled: 3, currentNumberScheduled: 3, numberMisscheduled: 0, numberReady: 2 };
    await world.cluster.patch(`/apis/apps/v1/namespaces/kube-system/daemonsets/${OURS}-host-writer/status`, {
      status: { ...counts, observedGeneration: 1 },
    });
    await expectWarning(world, 'apiserver-resolver', /host-writer is ready on 2 of 3 hosts/);
  });

  test("a kube-apiserver's host has none that is ready", async ({ world }) => {
    await install(world, 'another-master');
    await expectWarning(world, 'apiserver-resolver', /has no ready pod on master, so kube-apiserver there cannot move/);
    await world.replaceApiServer(wiredTo(HOST_RESOLVER_IP));
    await expectFailure(
      world,
      'apiserver-resolver',
      /has no ready pod on master, so kube-apiserver there cannot resolve/,
    );
  });
});

test('missing rights to the optional sources are no failure', async ({ world }) => {
  await world.edit(`${RBAC}/clusterroles/${OURS}`, (role) => {
    role.rules = role.rules.filter(({ resources }) => resources.includes('nodes'));
  });
  await expectFixWorks(
    world,
    await expectWarning(world, 'api-access', /may not list\/watch .*webhookconfigurations.*works without/),
  );
});

describe("the cluster's own CoreDNS", () => {
  async function wireClusterDns(world: World) {
    await forwardTo(world, CLUSTER_DNS_IP);
    await world.cluster.create(...clusterDns());
    await world.sync();
    await world.paste(`${OURS} setup coredns --kubeconfig=${world.rig.kubeconfig}`);
  }

  test('ours forwards to 10.96.0.10, and it is elsewhere', async ({ world }) => {
    await world.cluster.create(...clusterDns());
    const { fix } = await expectFailure(
      world,
      'dns-config',
      /forwards the cluster's names to 10\.96\.0\.10, but .* at 127\.96\.0\.54/,
    );
    expect(fix).toContain(`dns.clusterDNS=${CLUSTER_DNS_IP}`);
    await forwardTo(world, CLUSTER_DNS_IP);
    await expectPass(world, 'dns-config');
  });

  test('it has another cluster domain', async ({ world }) => {
    await forwardTo(world, CLUSTER_DNS_IP);
    await world.cluster.create(...clusterDns('kubernetes corp.local in-addr.arpa ip6.arpa'));
    expect((await expectWarning(world, 'dns-config', /cluster domain "corp\.local"/)).fix).toContain(
      '--cluster-domain=corp.local',
    );
  });

  test('of a Deployment at zero beside a DaemonSet, the one that runs is named', async ({ world }) => {
    await world.edit(`${DEPLOYMENTS}/${OURS}`, ({ spec }) => spec.template.spec.containers.pop());
    const [config, deployment, service] = clusterDns();
    await world.cluster.create(
      config,
      service,
      { ...deployment, kind: 'DaemonSet' },
      { ...deployment, spec: { ...deployment.spec, replicas: 0 } },
    );
    expect((await expectFailure(world, 'dns-config', /No CoreDNS/)).fix).toMatch(/--workload=daemonset\/coredns$/);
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
    await expectWarning(world, 'dns-config', /answers for till\.site\.example without the records.*site\.server/);

    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data['site.server'] = "site.example:53 {\n view tills {\n expr name() startsWith 'till'\n }\n whoami\n}\n";
    });
    await expectWarning(world, 'dns-config', /till\.site\.example without the records.*view "tills"/);
    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      delete data['site.server'];
      data.Corefile = data.Corefile.replace('errors', 'rewrite name cloud-1 cloud-1.example');
    });
    await expectWarning(world, 'dns-config', /"rewrite name cloud-1 cloud-1\.example" changes the query for cloud-1 /);

    await world.edit(`${CONFIG_MAPS}/coredns`, ({ data }) => {
      data.Corefile = data.Corefile.replace(/rewrite.*/, '');
    });
    const { Corefile, daemonSet } = nodeLocalDns();
    await world.cluster.create(configMap('node-local-dns', { Corefile }), daemonSet);
    await expectWarning(world, 'dns-config', /DaemonSet kube-system\/node-local-dns answers for cloud-1/);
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
      await expectFixWorks(
        world,
        await expectWarning(
          world,
          'scrapers',
          /"InternalIP" before Hostname in --kubelet-preferred-address-types.*--kubelet-insecure-tls/,
        ),
      );
      expect(await podOf(world)).toMatchObject({
        containers: [{ args: [`${FLAG}=Hostname,InternalIP,ExternalIP`, '--metric-resolution=15s'] }],
        dnsPolicy: 'None',
        dnsConfig: { nameservers: [DNS_IP], searches: ['default.svc.cluster.local', 'svc.cluster.local'] },
      });
    });

    test('prefers InternalIP, and keeps a resolver that knows the nodes', async ({ world }) => {
      await wireClusterDns(world);
      await install(world, FLAG, 'InternalIP', `${FLAG}=Hostname`);
      await expectFixWorks(world, await expectWarning(world, 'scrapers', /"InternalIP" before Hostname/));
      expect(await podOf(world)).toMatchObject({
        containers: [{ args: [`${FLAG}=Hostname,InternalIP`] }],
        dnsPolicy: 'ClusterFirst',
      });
    });

    test('prefers Hostname, and asks a DNS that does not know the nodes', async ({ world }) => {
      await forwardTo(world, CLUSTER_DNS_IP);
      await world.cluster.create(...clusterDns());
      await install(world);
      await expectFixWorks(
        world,
        await expectWarning(world, 'scrapers', /asks 127\.96\.0\.54 .* does not serve the records/),
      );
    });
  });
});
