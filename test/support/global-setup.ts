import { execFileSync } from 'node:child_process';
import { ROOT } from './paths.ts';
import { ALL_TOOLS, howToGet, installTools, oldApiServerPath } from './tools.ts';

export default function setup() {
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: ROOT, stdio: 'inherit' });
  const missing = installTools(ALL_TOOLS);
  if (missing.length === 0) {
    // Now, so that no test spends its time on the download. The chart is always tested on 1.18.
    oldApiServerPath(process.env.KUBE_VERSION || '1.18');
    return undefined;
  }
  if (process.env.CI) throw new Error(howToGet(missing));
  // At the end, where it cannot scroll away.
  return () => {
    const rule = '!'.repeat(100);
    console.error(`\n${rule}\nTHE TESTS AGAINST REAL SERVERS WERE SKIPPED.\n${howToGet(missing)}\n${rule}\n`);
  };
}
