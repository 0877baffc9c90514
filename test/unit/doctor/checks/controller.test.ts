import { describe } from 'vitest';
import { LEASES } from '../../../../src/kube/resources.ts';
import { testFaults } from '../../../support/doctor/evidence.ts';
import { apiServerPod, clusterDns, OURS, service, TUNNEL_SERVER } from '../../../support/doctor/objects.ts';
import { cloudNode, controlPlane, edgeNode, recordsConfigMap } from '../../../support/objects.ts';

const builtInLeads = (c) => {
  c.container(TUNNEL_SERVER).args.shift();
  c.lease.manager = TUNNEL_SERVER;
};
const writtenAt = (time: string) => (c) => {
  c.evidence.outputWriters = { claims: [{ manager: TUNNEL_SERVER, time }], others: [] };
};

describe('controller', () => {
  testFaults([
    [
      'nobody holds the Lease',
      (c) => Object.assign(c.lease, { renewed: false, holder: '' }),
      ['fail controller no-leader'],
      /rollout restart/,
    ],
    [
      'it may not take the Lease, which no restart cures',
      (c) => {
        Object.assign(c.lease, { renewed: false, holder: '' });
        c.evidence.deniedRights = { needed: [{ verb: 'update', resource: LEASES }], optional: [] };
      },
      ['fail api-access rights-missing', 'fail controller no-leader'],
      /^(?![^]*restart)/,
    ],
    [
      'the Deployment has a value that the controller refuses',
      (c) => {
        c.lease.renewed = false;
        c.container(OURS).args.push('--hostname-aliases=some');
      },
      ['fail controller no-leader'],
      /Correct --hostname-aliases in/,
    ],
    [
      'the built-in controller waits for the Lease',
      (c) => c.container(TUNNEL_SERVER).args.push('--enable-dns-controller'),
      ['warn controller built-in-controller'],
      /--enable-dns-controller=false/,
    ],
    [
      'its fix keeps a short flag that follows the switch',
      (c) => c.container(TUNNEL_SERVER).args.splice(0, 1, '--enable-dns-controller', '-v=2'),
      ['warn controller built-in-controller'],
      /^(?!.*"remove").*--enable-dns-controller=false/,
    ],
    [
      'it is turned off in a shell script',
      (c) => {
        const server = c.container(TUNNEL_SERVER);
        Object.assign(server, { command: ['sh', '-c'], args: [`exec yurt-tunnel-server ${server.args.join(' ')}`] });
      },
      [],
    ],
    [
      'it has written the records in our term',
      writtenAt('2030-01-03T00:00:00Z'),
      ['fail controller built-in-controller'],
    ],
    ['records that were adopted from it are no fault', writtenAt('2030-01-01T00:00:00Z'), []],
    [
      'another program writes them',
      (c) => {
        c.evidence.outputWriters = { claims: [], others: ['argocd'] };
      },
      ['fail controller other-writer'],
      /"argocd"/,
    ],
    [
      'it stays on while we are not installed',
      (c) => {
        builtInLeads(c);
        c.remove('Deployment', OURS);
        c.put(...clusterDns());
      },
      ['fail controller not-installed', 'fail dns-config records-not-served'],
      /^(?![^]*enable-dns-controller).*Install tunnel-dns-controller.*\n.*Install tunnel-dns-controller/,
    ],
    [
      'it stays on while we are scaled to zero',
      (c) => {
        builtInLeads(c);
        c.find('Deployment', OURS).spec.replicas = 0;
        c.remove('Pod', 'ours-1');
        c.remove('Pod', 'ours-2');
      },
      ['fail controller pod-down', 'fail dns-answers pod-down'],
      /^(?![^]*enable-dns-controller).*scale deployment\/tunnel-dns-controller --replicas=1/,
    ],
  ]);
});

describe('records', () => {
  const withOtherKey = (bytes: number) => (c) => {
    c.objects = c.objects.filter(({ kind, metadata }) => kind !== 'Node' || metadata.name === 'cloud-1');
    c.put(recordsConfigMap('', { data: { 'tunnel-nodes': '127.1.0.1\tcloud-1', other: 'x'.repeat(bytes) } }));
  };
  testFaults([
    ['near the limit', withOtherKey(1_000_000), ['warn records records-too-large'], /95%/],
    ['past it', withOtherKey(1024 * 1024), ['fail records records-too-large'], /Move every key but tunnel-nodes/],
    [
      'out of date because it is immutable, which no restart cures',
      (c) => c.put({ ...recordsConfigMap(''), immutable: true }),
      ['fail records records-immutable', 'fail records records-stale'],
      /^(?![^]*restart)/,
    ],
    [
      'or because it is full',
      (c) => c.put(recordsConfigMap('', { data: { other: 'x'.repeat(1024 * 1024) } })),
      ['fail records records-too-large', 'fail records records-stale'],
      /^(?![^]*restart)/,
    ],
    [
      'an immutable one is not deleted while nothing would create it again',
      (c) => {
        withOtherKey(0)(c);
        c.find('ConfigMap', 'yurt-tunnel-nodes').immutable = true;
        Object.assign(c.lease, { renewed: false, holder: '' });
      },
      ['fail controller no-leader', 'fail records records-immutable'],
      /^(?![^]*delete)/,
    ],
  ]);
});

describe('node-addresses', () => {
  const reporting =
    (...pairs: [string, string][]) =>
    (c) => {
      c.find('Node', 'edge-2').status.addresses = pairs.map(([type, address]) => ({ type, address }));
      c.find('Node', 'edge-2').status.conditions = [{ type: 'Ready', status: 'True' }];
    };
  const INTERNAL = ['InternalIP', '127.168.1.2'];
  const shadow = service('shop-2', { ports: [{ port: 80 }] });

  testFaults([
    ['no Hostname', reporting(INTERNAL), ['fail node-addresses no-hostname']],
    ['a Hostname that is an IP', reporting(INTERNAL, ['Hostname', '127.168.1.2']), ['fail node-addresses no-hostname']],
    [
      'a typo in the edge selector',
      (c) => c.flags.push('--edge-selector=edge=True'),
      ['fail node-addresses edge-selector'],
    ],
    [
      'a Hostname that is no name',
      reporting(INTERNAL, ['Hostname', 'edge 2\n']),
      ['fail node-addresses hostname-not-published'],
      /"edge 2\\n"/,
    ],
    [
      "another node's name as Hostname",
      reporting(INTERNAL, ['Hostname', 'cloud-1']),
      ['fail node-addresses hostname-not-published'],
    ],
    [
      'Hostnames are turned off',
      (c) => c.flags.push('--hostname-aliases=none'),
      ['fail node-addresses hostname-not-published'],
      /--hostname-aliases is none/,
    ],
    [
      'an edge node with no InternalIP',
      reporting(['Hostname', 'edge-2']),
      ['fail node-addresses node-no-address'],
      /no InternalIP/,
    ],
    [
      'a cloud node with no address',
      (c) => c.put(cloudNode('cloud-2')),
      ['fail node-addresses node-no-address'],
      /cloud-2/,
    ],
    [
      'a protected name',
      (c) =>
        c.put(
          controlPlane(cloudNode('cloud-1', '127.1.0.1')),
          apiServerPod({ flags: ['--etcd-servers=https://edge-1:2379'], host: 'cloud-1' }),
        ),
      ['fail node-addresses name-protected', 'warn apiserver-resolver boot-hazard'],
    ],
    [
      'two Ready nodes share an address',
      (c) => c.put(cloudNode('cloud-0', '127.1.0.1')),
      ['fail node-addresses shared-address'],
      /--node-ip/,
    ],
    [
      'one of them is left over',
      (c) => {
        c.put(cloudNode('cloud-0', '127.1.0.1'));
        c.find('Node', 'cloud-0').status.conditions = [{ type: 'Ready', status: 'Unknown' }];
      },
      ['warn node-addresses shared-address'],
    ],
    ['edge nodes may share one', (c) => c.put(edgeNode('edge-3')), []],
    [
      'a Hostname that is refused does not get a Service renamed',
      reporting(INTERNAL, ['Hostname', 'tunnel-dns.kube-system']),
      ['fail node-addresses hostname-not-published'],
    ],
    [
      'a Service shadows a name for pods',
      (c) => c.put(shadow),
      ['warn node-addresses service-shadows-node'],
      /Service kube-system\/shop-2 in place of node edge-2/,
    ],
    [
      'and for kube-apiserver',
      (c) => {
        c.put(shadow);
        c.find('Pod', 'kube-apiserver').spec.dnsConfig.searches = ['kube-system.svc.cluster.local'];
      },
      ['fail node-addresses service-shadows-node'],
    ],
  ]);
});

describe('our pods', () => {
  const withContainer = (name: string, status: object) => (c) => {
    c.find('Pod', name).status = {
      phase: 'Running',
      containerStatuses: [{ name: 'controller', ready: false, ...status }],
    };
  };
  const crashing = {
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { reason: 'OOMKilled', exitCode: 137 } },
  };
  const unschedulable = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no free ports' };

  testFaults([
    [
      'one of two cannot pull its image',
      withContainer('ours-2', { state: { waiting: { reason: 'ErrImagePull', message: 'not found' } } }),
      ['warn controller pod-down'],
      /ours-2 on cloud-1 .*ErrImagePull: not found.*describe pod\/ours-2$/,
    ],
    [
      'one crashes',
      withContainer('ours-2', crashing),
      ['warn controller pod-down'],
      /CrashLoopBackOff.*137.*OOMKilled.*logs pod\/ours-2 -c controller --previous$/,
    ],
    [
      'the reason is at the end of a long error',
      withContainer('ours-2', {
        state: { waiting: { reason: 'ErrImagePull', message: `${'failed to pull: '.repeat(60)}no such host` } },
      }),
      ['warn controller pod-down'],
      /^.{0,150}ErrImagePull: failed to pull.{0,400}no such host\. /,
    ],
    [
      'or at the end of the log of a crash',
      withContainer('ours-2', {
        ...crashing,
        lastState: { terminated: { exitCode: 1, message: `${'started\n'.repeat(250)}address already in use\n` } },
      }),
      ['warn controller pod-down'],
      /exit code 1[^]{0,400}address already in use\. /,
    ],
    [
      'one that once crashed now waits for something else',
      withContainer('ours-2', {
        ...crashing,
        state: { waiting: { reason: 'CreateContainerConfigError', message: 'secret "a" not found' } },
      }),
      ['warn controller pod-down'],
      /^(?!.*OOMKilled).*secret "a" not found.*describe pod\/ours-2$/,
    ],
    [
      'its node is not Ready',
      (c) => {
        c.find('Pod', 'ours-2').status.conditions = [{ type: 'Ready', status: 'False' }];
        c.find('Node', 'cloud-1').status.conditions = [{ type: 'Ready', status: 'Unknown' }];
      },
      ['warn controller pod-down'],
      /its node is not Ready.*describe node\/cloud-1$/,
    ],
    [
      'the API server refuses to create one',
      (c) => {
        c.remove('Pod', 'ours-2');
        const conditions = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota: pods' }];
        c.find('Deployment', OURS).status = { conditions };
      },
      ['warn controller pod-down'],
      /lacks pods: exceeded quota/,
    ],
    ['one was never created', (c) => c.remove('Pod', 'ours-2'), ['warn controller pod-down'], /lacks pods/],
    [
      'one has no node',
      (c) => {
        c.find('Pod', 'ours-2').status = { conditions: [unschedulable] };
      },
      ['warn controller pod-down'],
      /Unschedulable: no free ports/,
    ],
    [
      'one that was evicted has been replaced',
      (c) => {
        c.find('Pod', 'ours-2').status = { phase: 'Failed' };
        c.startPod('ours-3', c.find('Deployment', OURS));
      },
      [],
    ],
    [
      "a host's writer crashes",
      (c) => {
        c.installHostResolver('master');
        c.startPod('writer', c.find('DaemonSet', `${OURS}-host-writer`), 'master');
        withContainer('writer', crashing)(c);
      },
      ['warn controller pod-down'],
      /writer on master .*CrashLoopBackOff/,
    ],
    [
      'the old Lease lasts longer than doctor waits',
      (c) => Object.assign(c.lease, { renewed: false, waitedMs: 30_000, termMs: 120_000 }),
      ['fail controller no-leader'],
      /^(?!.*restart).*Wait up to 120 s/,
    ],
  ]);
});

describe('a node that waits for its cloud provider', () => {
  const spec = { taints: [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }] };
  const status = { addresses: [], conditions: [{ type: 'Ready', status: 'True' }] };
  testFaults([
    [
      'in the cloud',
      (c) => c.put({ ...cloudNode('new'), spec }),
      ['fail node-addresses node-uninitialized'],
      /^(?!.*--node-ip).*cloud-controller-manager/,
    ],
    ['at the edge', (c) => c.put({ ...edgeNode('new'), spec, status }), ['fail node-addresses node-uninitialized']],
    ['with an address already', (c) => c.put({ ...cloudNode('new', '127.1.0.2'), spec }), []],
  ]);
});
