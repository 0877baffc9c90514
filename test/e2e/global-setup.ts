import { execFileSync } from 'node:child_process';
import { ROOT } from '../support/paths.ts';
import { toolPath } from '../support/tools/tools.ts';

export default async function setup() {
  // One message for missing settings, before any work.
  await import('./settings.ts');
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: ROOT, stdio: 'inherit' });
  toolPath('kubectl');
  toolPath('helm');
}
