import { defineConfig } from 'vitest/config';

const onRealServers = {
  globalSetup: 'test/support/tools/global-setup.ts',
  testTimeout: 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 30_000, interval: 25 } },
};

export default defineConfig({
  test: {
    // A file on real servers has an API server of its own, and most of its time goes on waiting.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          setupFiles: 'test/support/seed.ts',
          testTimeout: 60_000,
        },
      },
      // The main paths. With the unit tests, they must take under 3 minutes on two cores.
      { test: { name: 'integration', include: ['test/integration/**/*.test.ts'], ...onRealServers } },
      // Faults, limits, rare set-ups and the tools around the program.
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...onRealServers } },
    ],
  },
});
