import { main } from './cli/program.ts';

// A reader that stops early, such as head, is not an error.
process.stdout.on('error', () => undefined);

const status = await main(process.argv.slice(2));
// Not left to the event loop: a hung exec plugin or DNS lookup would keep the process alive. Pipes are flushed first.
process.stdout.write('', () => process.stderr.write('', () => process.exit(status)));
