import { favorMemory } from './cli/v8-flags.ts';

// First, since loading the rest of the program is enough to start the optimizing compilers.
favorMemory();

// No top-level await: the single executable runs this as CommonJS.
void import('./cli/program.ts').then(async ({ main }) => {
  const status = await main(process.argv.slice(2));
  // Not left to the event loop: a hung exec plugin or DNS lookup would keep the process alive.
  process.stderr.write('', () => process.exit(status));
});
