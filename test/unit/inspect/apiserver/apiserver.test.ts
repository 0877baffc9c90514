import { describe, expect, test } from 'vitest';
import { apiServerContainer } from '../../../../src/inspect/apiserver/apiserver.ts';
import { etcdHosts, hostsInFlags, searchDomains } from '../../../../src/inspect/apiserver/apiserver-hosts.ts';
import { proxiedCalls } from '../../../../src/inspect/apiserver/apiserver-proxy.ts';

const container = (args: string[], env = {}) => ({
  name: 'kube-apiserver',
  args,
  env: Object.entries(env).map(([name, value]) => ({ name, value })),
});

describe('the container', () => {
  const sidecars = [
    { name: 'healthcheck', image: 'kops/kube-apiserver-healthcheck:1', args: ['--ca-dir=/srv/kube-apiserver'] },
    { name: 'shell', image: 'registry.k8s.io/kube-apiserver:v1.34.0', command: ['sleep', '1'] },
    { name: 'aggregated', command: ['/apiserver'] },
  ];

  test.each([
    { name: 'kube-apiserver' },
    { command: ['/usr/local/bin/kube-apiserver'] },
    { command: ['/go-runner'], args: ['--also-stdout', '/usr/local/bin/kube-apiserver', '--v=2'] },
    { command: ['/hyperkube', 'apiserver'] },
    { command: ['sh', '-c', 'exec "/usr/bin/kube-apiserver" \\\n --v=2'] },
    { image: 'registry.example:5000/kube-apiserver-amd64:v1.18.0', args: ['--v=2'] },
  ])('is found as %j', (fields) => {
    const wanted = { name: 'main', ...fields };
    expect(apiServerContainer({ spec: { containers: [...sidecars, wanted] } })).toBe(wanted);
  });

  test('is not one that only resembles it', () => {
    expect(apiServerContainer({ spec: { containers: sidecars } })).toBeUndefined();
  });
});

describe('host names', () => {
  test.each([
    [['--etcd-servers=https://ETCD-1:2379,https://etcd-2.corp.example.:2379'], ['etcd-1', 'etcd-2.corp.example']],
    [
      ['--etcd_servers', 'etcd-1:2379', '--etcd-servers=etcd-2:2379,etcd-1:2380'],
      ['etcd-1', 'etcd-2'],
    ],
    [['--etcd-servers-overrides=/events#https://a:2379;b:2379,apps/x#http://c'], ['a', 'b', 'c']],
    [['--etcd-servers=https://10.0.0.1:2379,https://[fd00::1]:2379,[::1]:2379,unix://kine.sock,unix:a'], []],
    [['-c', 'exec kube-apiserver \\\n --etcd-servers="https://a:2379" --v=2'], ['a']],
    [['--etcd-servers=https://$(ETCD):2379,https://$(UNKNOWN):2379'], ['from-env']],
  ])('of etcd in %j', (args, hosts) => {
    expect(etcdHosts(container(args, { ETCD: 'from-env' }))).toEqual(hosts);
    expect(hostsInFlags(container(args, { ETCD: 'from-env' }))).toEqual(hosts);
  });

  test('of any URL and of the proxy, with nothing else from them', () => {
    const args = [
      '--oidc-issuer-url=https://me:se,cret@Login.example/realm?a=b',
      '--api-audiences=x,https://aud',
      '--v=2',
    ];
    const found = container(args, { https_proxy: 'me:secret@proxy:3128', TOKEN_URL: 'https://unused' });
    expect([hostsInFlags(found), etcdHosts(found)]).toEqual([['login.example', 'aud', 'proxy'], []]);
  });

  test('of a pod whose variables would expand to gigabytes', () => {
    const args = ['--etcd-servers=https://a', '$(A)'.repeat(100_000)];
    expect(hostsInFlags(container(args, { A: 'a'.repeat(500_000) }))).toEqual(['a']);
  });

  test("get the pod's search domains, or else the host's own", () => {
    const spec = { containers: [], nodeName: 'cp-1.site.example' };
    expect(searchDomains({ spec })).toEqual(['site.example']);
    expect(searchDomains({ spec: { ...spec, dnsConfig: { searches: ['Corp.example.'] } } })).toEqual(['corp.example']);
    expect(searchDomains({ spec: { ...spec, nodeName: 'cp-1' } })).toEqual([]);
  });
});

describe('HTTPS_PROXY', () => {
  const NAMES = ['edge-1', 'a.site.example', 'site.example'];
  const HTTPS_PROXY = 'http://me:secret@proxy:3128';

  test.each([
    [{ HTTP_PROXY: HTTPS_PROXY, HTTPS_PROXY: '' }, undefined],
    [{ https_proxy: HTTPS_PROXY, NO_PROXY: '10.0.0.0/8,edge-*,:10250,edge-1:443,dge-1' }, NAMES],
    [{ HTTPS_PROXY, NO_PROXY: 'a, * ' }, undefined],
    [{ HTTPS_PROXY, no_proxy: 'EDGE-1:10250, site.example' }, undefined],
    [{ HTTPS_PROXY, NO_PROXY: '.site.example', no_proxy: '*' }, ['edge-1', 'site.example']],
    [{ HTTPS_PROXY, NO_PROXY: '*.site.example' }, ['edge-1', 'site.example']],
  ])('in %j takes %j', (env, names) => {
    expect(proxiedCalls(container([], env), [...NAMES, '10.0.0.1', '$(reboot)'])?.names).toEqual(names);
  });

  test('has a fix that leaves other hosts on the proxy, and shows no password', () => {
    const proxied = container(['--oidc-issuer-url=https://login.corp.example'], { HTTPS_PROXY, no_proxy: '.svc' });
    const calls = proxiedCalls(proxied, ['edge-1', 'a.site.example', 'b.site.example', 'c.corp.example', 'd.com']);
    expect(calls.fix).toContain('add edge-1,.site.example,c.corp.example,d.com to no_proxy, and keep');
    expect(JSON.stringify(calls)).not.toContain('secret');
    expect(proxiedCalls(proxied).fix).toContain("the nodes' names or their domain");
  });
});
