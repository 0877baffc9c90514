import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/e2e/kubeadm/*.test.ts'],
    // The files share one host, and the tests in a file depend on each other, in order.
    fileParallelism: false,
    bail: 1,
    reporters: 'verbose',
    testTimeout: 600_000,
    hookTimeout: 300_000,
  },
});
