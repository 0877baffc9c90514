import { main } from './cli/program.ts';

// No top-level await: the single executable runs this as CommonJS.
void main(process.argv.slice(2)).then((status) => {
  // Not left to the event loop: a hung exec plugin or DNS lookup would keep the process alive.
  process.stderr.write('', () => process.exit(status));
});
