import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/e2e/*.test.ts'],
    globalSetup: 'test/e2e/global-setup.ts',
    // The files share one cluster, and the tests in a file depend on each other, in order.
    fileParallelism: false,
    bail: 1,
    reporters: 'verbose',
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000, interval: 250 } },
  },
});
