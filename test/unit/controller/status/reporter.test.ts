import { expect, test, vi } from 'vitest';
import { Reporter } from '../../../../src/controller/status/reporter.ts';
import { Metrics } from '../../../../src/telemetry/metrics.ts';

// After a restore of etcd, every input blames the same kube-apiserver.
test('a problem that is found several times at once is one log line and one Event', () => {
  const [warn, record] = [vi.fn(), vi.fn()];
  const reporter = new Reporter({ log: { warn }, metrics: new Metrics() }, { record });
  const problem = { reason: 'input_stale', subject: 'kube-apiserver', cause: 'It is stale.', fix: 'Restart it.' };
  reporter.report('inputs', [problem, { ...problem }], { kind: 'ConfigMap' });
  expect([warn.mock.calls.length, record.mock.calls.length]).toEqual([1, 1]);
});
