import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The agent's tests need the manifest as kubeadm wrote it, and so come first. */
class ByName extends BaseSequencer {
  override sort = async (files: TestSpecification[]) => files.toSorted((a, b) => a.moduleId.localeCompare(b.moduleId));
}

export default defineConfig({
  test: {
    include: ['test/e2e/kubeadm/*.test.ts'],
    globalSetup: 'test/e2e/global-setup.ts',
    // The files share one host, and the tests in a file depend on each other, in order.
    fileParallelism: false,
    sequence: { sequencer: ByName },
    bail: 1,
    reporters: 'verbose',
    testTimeout: 600_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000, interval: 250 } },
  },
});
