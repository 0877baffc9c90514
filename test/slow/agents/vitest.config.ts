import { defineConfig } from 'vitest/config';

// ../agents.test.ts runs this.
export default defineConfig({
  test: {
    include: ['test/slow/agents/story.ts'],
    // The tests depend on each other, in order, since each restart of a kube-apiserver takes seconds.
    bail: 1,
    reporters: 'verbose',
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000, interval: 100 } },
  },
});
