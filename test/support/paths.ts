import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const PROGRAM = join(ROOT, 'dist/main.js');
/** What the first release offered and wrote. */
export const RELEASED = join(ROOT, 'test/fixtures/released');
