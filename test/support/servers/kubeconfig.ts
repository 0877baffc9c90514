import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { scratch } from '../process.ts';

/** Writes a kubeconfig with one context, and returns its path. The fields are a kubeconfig's own. */
export function writeKubeconfig(cluster: object, user: object) {
  const path = join(scratch(), 'kubeconfig');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'rig', cluster }],
    users: [{ name: 'rig', user }],
    contexts: [{ name: 'rig', context: { cluster: 'rig', user: 'rig' } }],
    'current-context': 'rig',
  };
  writeFileSync(path, stringify(config));
  return path;
}
