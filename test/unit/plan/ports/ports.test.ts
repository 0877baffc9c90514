import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planPorts } from '../../../../src/plan/ports/ports.ts';
import { configFacts, serviceFacts } from '../../../../src/plan/snapshot.ts';
import { KUBELET_SERVICE_PORTS, tunnelService } from '../../../support/objects.ts';
import { settingsFrom } from '../../../support/settings.ts';

const DEFAULTS = settingsFrom();

const planOf = (data, ports = KUBELET_SERVICE_PORTS, settings = DEFAULTS) =>
  planPorts({ service: serviceFacts(tunnelService({ ports })), config: data && configFacts({ data }) }, settings);
const targetsOf = (data, settings = DEFAULTS) => Object.fromEntries(planOf(data, undefined, settings).targets);

test('each key has its target, and HTTPS wins', () => {
  const data = {
    'https-proxy-ports': '1,2',
    'http-proxy-ports': '2,3',
    'dnat-ports-pair': '1=80,4=80,5=443',
    'localhost-proxy-ports': '6,x',
  };
  const settings = settingsFrom(['--secure-port=443', '--insecure-port=80']);
  expect(targetsOf(data, settings)).toEqual({ 1: 443, 2: 443, 3: 80, 4: 80 });
  expect(planOf(data, undefined, settings).problems).toEqual([]);
});

test.for([',', '\uff0c', ';', ' ', '\r\n', '\t', ' ,\n', '\u3000'])('%j separates entries', (separator) => {
  const data = {
    'http-proxy-ports': `\ufeff1${separator}2${separator}`,
    'dnat-ports-pair': `3 = 10264${separator}4=10264`,
  };
  expect(targetsOf(data)).toEqual({ 1: 10264, 2: 10264, 3: 10264, 4: 10264 });
});

test.for(['0', '65536', '-1', '1.5', '0x50', '1e3', '80/tcp', '80-90', 'http', '1=2=3'])(
  '%j is reported, and the rest apply',
  (entry) => {
    const result = planOf({ 'http-proxy-ports': `${entry},7`, 'dnat-ports-pair': `${entry}=10264,8=10264` });
    expect(result.added.map((port) => port.name)).toEqual(['dnat-7', 'dnat-8']);
    expect(result.problems.map((problem) => problem.reason)).toEqual(['bad_port_entry', 'bad_port_entry']);
  },
);

test('dnat-ports-pair takes bare ports beside pairs', () => {
  const data = { 'dnat-ports-pair': '9100, 9200=10264,9300=1 9400' };
  expect(targetsOf(data)).toEqual({ 9100: 10264, 9200: 10264, 9400: 10264 });
  expect(planOf(data).problems).toEqual([]);
});

test('1,000 ports over all keys apply, and one more changes nothing', () => {
  const range = (from, count) => Array.from({ length: count }, (_, index) => from + index).join();
  const data = { 'http-proxy-ports': range(1, 600), 'https-proxy-ports': range(501, 500) };
  const existing = [...KUBELET_SERVICE_PORTS, { name: 'dnat-9100', protocol: 'TCP', port: 9100 }];
  expect(planOf(data, existing)).toMatchObject({ added: { length: 1_000 }, removed: { length: 1 }, problems: [] });
  expect(planOf({ ...data, 'dnat-ports-pair': '2000' }, existing)).toMatchObject({
    ports: undefined,
    problems: [{ reason: 'too_many_ports' }],
  });
});

test('a config full of rubbish makes a bounded number of reports', () => {
  const rubbish = Array.from({ length: 100_000 }, (_, index) => `x${index}`).join(' ');
  expect(planOf({ 'http-proxy-ports': `${rubbish} 7` })).toMatchObject({
    added: [{ port: 7 }],
    problems: { length: 100 },
  });
});

test('what the API server would refuse is reported instead', () => {
  const unnamed = planOf({ 'http-proxy-ports': '7' }, [{ protocol: 'TCP', port: 10250 }]);
  const last = planOf({}, [{ name: 'dnat-7', protocol: 'TCP', port: 7 }]);
  for (const result of [unnamed, last])
    expect(result).toMatchObject({ ports: undefined, problems: [{ reason: 'port_conflict' }] });
});

test('with no Service there is nothing to change', () => {
  expect(
    planPorts({ service: undefined, config: configFacts({ data: { 'http-proxy-ports': '7' } }) }, DEFAULTS).ports,
  ).toBeUndefined();
});

test('for any Service, only our own ports change, and a second plan finds nothing to do', () => {
  const number = fc.constantFrom(1, 2, 3, 4, 10250, 10255);
  const port = fc.record({
    name: fc.oneof(
      number.map((n) => `dnat-${n}`),
      fc.constantFrom('a', 'b', 'c'),
    ),
    protocol: fc.constantFrom('TCP', 'UDP'),
    port: number,
    targetPort: fc.constantFrom(10263, 10264, 'named'),
    nodePort: fc.nat(),
  });
  const service = fc.uniqueArray(port, {
    minLength: 1,
    comparator: (a, b) => a.name === b.name || (a.port === b.port && a.protocol === b.protocol),
  });
  const list = fc.array(number).map((numbers) => numbers.join());
  fc.assert(
    fc.property(service, fc.record({ 'http-proxy-ports': list, 'https-proxy-ports': list }), (before, data) => {
      const { ports: after = before, targets, removed } = planOf(data, before);
      const mayChange = ({ protocol, port: n }) => protocol === 'TCP' && n < 10250;
      for (const gone of removed)
        expect(mayChange(gone) && gone.name.startsWith('dnat-') && !targets.has(gone.port)).toBe(true);
      const kept = before.filter((old) => !removed.includes(old));
      const corrected = kept.map((old) =>
        mayChange(old) ? { ...old, targetPort: targets.get(old.port) ?? old.targetPort } : old,
      );
      expect(after.slice(0, kept.length)).toEqual(corrected);
      expect(after.slice(kept.length).every(mayChange)).toBe(true);
      expect(new Set(after.map(({ name }) => name)).size).toBe(after.length);
      expect(planOf(data, after).ports).toBeUndefined();
    }),
  );
});
