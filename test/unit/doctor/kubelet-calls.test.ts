import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { resultOfReply } from '../../../src/doctor/evidence/calls.ts';
import { toBatches } from '../../../src/doctor/evidence/sites.ts';
import { callKubelets } from '../../../src/doctor/gather/kubelet-calls.ts';
import { progressOn } from '../../../src/doctor/progress.ts';
import { POOL } from '../../support/doctor/objects.ts';

const tunnel = { carries: (node) => node.edge };
const nodeIn = (name: string, site: string | undefined, edge = true) => ({
  name,
  site,
  edge,
  labels: { [POOL]: site },
});

describe('replies', () => {
  test.each([
    [
      'Get "https://edge-1:10250/containerLogs/a/b/c?tailLines=0": dial tcp: lookup edge-1: no such host',
      'edge-1',
      'lookup edge-1: no such host',
    ],
    ['Get https://edge-1:10250/containerLogs/a/b/c?tailLines=0: EOF', 'edge-1', 'EOF'],
    ['Get "https://[fd00::1]:10250/containerLogs/a/b/c": Bad Gateway', 'fd00::1', 'Bad Gateway'],
  ])('%s', (message, host, text) => {
    expect(resultOfReply(500, message)).toEqual({ kind: 'failed', reply: { kind: 'error', host, text } });
  });

  test("a kubelet cannot pass its text off as kube-apiserver's own error", () => {
    const text = 'Internal error occurred: Get "https://edge-1:10250/a": x509: unknown authority';
    expect(resultOfReply(500, text)).toEqual({ kind: 'failed', reply: { kind: 'status', status: 500, text } });
  });

  test('no other error is a pass', () => {
    fc.assert(
      fc.property(fc.integer({ min: 300, max: 599 }), fc.string(), (status, text) => {
        expect(resultOfReply(status, text).kind).toBe('failed');
      }),
    );
  });
});

test('each site and route has a batch, and no node is in two', () => {
  const anyNode = fc.tuple(fc.option(fc.constantFrom('a', 'b', 'c', 'd'), { nil: undefined }), fc.boolean());
  fc.assert(
    fc.property(fc.array(anyNode, { maxLength: 300, size: 'max' }), (specs) => {
      const nodes = specs.map(([site, edge], index) => nodeIn(`n${index}`, site, edge));
      const batches = toBatches(nodes, tunnel);
      const kindOf = (node) => `${node.labels[POOL]} ${node.edge}`;
      const candidates = batches.flat();
      expect(new Set(batches.map((batch) => kindOf(batch[0])))).toEqual(new Set(nodes.map(kindOf)));
      expect(new Set(candidates).size).toBe(candidates.length);
      expect(batches.length).toBeLessThanOrEqual(2 * 4 + 2 * 30);
    }),
  );
});

describe('a fleet whose calls each take 12 s', () => {
  async function callFleet(all: boolean) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const seen = { active: 0, peak: 0, progress: [] };
    async function getText() {
      seen.peak = Math.max(seen.peak, ++seen.active);
      await new Promise((resolve) => setTimeout(resolve, 12_000));
      seen.active--;
    }
    const reader = { list: async () => [{ status: { phase: 'Running' } }], client: { getText } };
    const nodes = Array.from({ length: 1_000 }, (_, index) => nodeIn(`n${index}`, `site-${index}`));
    const onProgress = (...counts) => Object.assign(seen, { progress: counts });
    const [calls] = await Promise.all([
      callKubelets(reader, { nodes, tunnel }, all, onProgress),
      vi.runAllTimersAsync(),
    ]);
    return { ...seen, kinds: new Set(calls.map(({ result }) => result.kind)) };
  }

  test('--all calls every node, a bounded number at a time', async () => {
    expect(await callFleet(true)).toEqual({
      active: 0,
      peak: 64,
      progress: [1_000, 1_000],
      kinds: new Set(['reached']),
    });
  });

  test('without it, the rest is given up in time', async () => {
    expect((await callFleet(false)).kinds).toEqual(new Set(['reached', 'not-called']));
  });
});

test('progress is shown on a terminal only, and is erased', () => {
  const shownOn = (isTTY: boolean, env = {}) => {
    const written = [];
    const progress = progressOn({ isTTY, write: (text) => written.push(text) }, env);
    progress.update(3, 200);
    progress.clear();
    return written;
  };
  expect(shownOn(true)).toEqual(['\r\u001b[KCalling kubelets: 3 of 200', '\r\u001b[K']);
  expect([shownOn(false), shownOn(true, { TERM: 'dumb' })]).toEqual([[], []]);
});
