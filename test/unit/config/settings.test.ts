import { expect, test } from 'vitest';
import { settingsFrom } from '../../support/settings.ts';

test('the defaults', () => {
  expect(settingsFrom()).toMatchObject({
    namespace: 'kube-system',
    recordsConfigmap: 'yurt-tunnel-nodes',
    tunnelConfig: 'yurt-tunnel-server-cfg',
    dnsSyncPeriod: 600_000,
    leaderElect: true,
    leaderElectLeaseDuration: 15_000,
    leaderElectRenewDeadline: 10_000,
    leaderElectRetryPeriod: 2_000,
    leaderElectResourceName: 'tunnel-dns-controller',
    metricsBindAddress: { host: undefined, port: 8080 },
    healthProbeBindAddress: { host: undefined, port: 8081 },
  });
});

test('a profile sets the names that no flag sets', () => {
  expect(settingsFrom(['--profile=Raven', '--tunnel-service=mine'])).toMatchObject({
    recordsConfigmap: 'edge-tunnel-nodes',
    tunnelConfig: 'raven-cfg',
    tunnelService: 'mine',
    leaderElectResourceName: 'raven-dns-controller',
  });
});

test('a flag wins over its environment variable, an empty variable is unset, and an unknown one is ignored', () => {
  const env = {
    TUNNEL_DNS_NAMESPACE: 'not valid',
    TUNNEL_DNS_DNS_SYNC_PERIOD: ' 90s\r\n',
    TUNNEL_DNS_PROFILE: '',
    TUNNEL_DNS_PORT: 'udp://10.96.0.53:53',
    TUNNEL_DNS_HOST_ALIAS: '1.1.1.1=a',
  };
  expect(settingsFrom(['--namespace', 'first', '--namespace=edge', '--host-alias=2.2.2.2=b'], env)).toMatchObject({
    namespace: 'edge',
    dnsSyncPeriod: 90_000,
    profile: 'yurt-tunnel',
    hostAlias: [{ address: '2.2.2.2', names: ['b'] }],
  });
});

test.for([
  ['--leader-elect=false', { leaderElect: false }],
  ['--leader-elect False', { leaderElect: false }],
  ['--leader-elect --sync-ports=0', { leaderElect: true, syncPorts: false }],
  ['--dns-sync-period=1800', { dnsSyncPeriod: 1_800_000 }],
  ['--dns-sync-period=1h30m', { dnsSyncPeriod: 5_400_000 }],
  ['--dns-sync-period=1.5s', { dnsSyncPeriod: 1_500 }],
  ['--metrics-bind-address=[::1]:80', { metricsBindAddress: { host: '::1', port: 80 } }],
  ['--metrics-bind-address=localhost:80', { metricsBindAddress: { host: 'localhost', port: 80 } }],
  ['--metrics-bind-address=0', { metricsBindAddress: 'off' }],
  ['--tunnel-address=10.0.0.1,FD00::1,10.0.0.1', { tunnelAddress: ['10.0.0.1', 'fd00::1'] }],
  ['--node-address-types=externalip,InternalIP', { nodeAddressTypes: ['ExternalIP', 'InternalIP'] }],
  [
    '--hosts-file= --refresh-pods= --kubeconfig=',
    { hostsFile: undefined, refreshPods: undefined, kubeconfig: undefined },
  ],
])('%s is understood', ([line, expected]) => {
  expect(settingsFrom(line.split(' '))).toMatchObject(expected);
});

test.for([
  '--namespace=',
  '--namespace=a/b',
  '--records-configmap=Upper',
  '--records-key=..a',
  '--tunnel-address=None',
  '--tunnel-address=10.0.0.1,x',
  '--edge-selector=',
  '--edge-selector=a in b',
  '--node-address-types=Internal',
  '--node-address-types=InternalDNS,Hostname',
  '--cluster-domain=a b',
  '--host-alias=a=10.0.0.1',
  '--host-alias=10.0.0.1=',
  '--host-alias=10.0.0.1=a#b',
  '--dns-sync-period=0',
  '--dns-sync-period=-5s',
  '--dns-sync-period=1d',
  '--dns-sync-period=10m5',
  '--dns-sync-period=1000h',
  '--sync-ports=maybe',
  '--secure-port=65536',
  '--hosts-file=/folder/',
  '--metrics-bind-address=8080',
  '--metrics-bind-address=::1:80',
  '--metrics-bind-address=[x]:80',
  '--log-level=loud',
])('%s is refused with the flag, the value and what it takes', (argument) => {
  const [, flag, value] = /^(.*?)=(.*)$/.exec(argument);
  expect(() => settingsFrom([argument])).toThrow(`${flag}: ${JSON.stringify(value)} is not valid. It takes `);
});

test('Lease timings must fit together, and are listed with the other faults', () => {
  const args = ['--leader-elect-lease-duration=10s', '--leader-elect-retry-period=9s'];
  expect(() => settingsFrom([...args, '--profile=x'])).toThrow(
    /--profile.*\n.*lease-duration: 10s.*\n.*renew-deadline: 10s/,
  );
  expect(settingsFrom([...args, '--leader-elect=false']).leaderElect).toBe(false);
});

test('the value of an unknown flag is never shown', () => {
  for (const args of [['--token=secret'], ['--token', 'secret']]) {
    expect(() => settingsFrom(args)).toThrow(/^bad configuration\n {2}unknown flag "--token". See --help.$/);
  }
});
