import { cpSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MANIFESTS } from '../support/chart.ts';
import { scratch } from '../support/process.ts';
import { imageValues, settings } from './settings.ts';

/** The overlay that docs/install.md describes. */
export function overlay(...components: string[]) {
  const folder = scratch();
  const image = (name: string, replacement: string) => {
    const { repository: newName, tag: newTag } = imageValues(replacement);
    return { name, newName, newTag };
  };
  const images = [
    image('tunnel-dns-controller', settings.E2E_IMAGE),
    image('coredns/coredns', settings.E2E_COREDNS_IMAGE),
  ];
  // Root, since the CoreDNS image may be older than 1.11.
  const securityContext = { runAsUser: 0, runAsNonRoot: false };
  const asRoot = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: 'tunnel-dns-controller-host-resolver', namespace: 'kube-system' },
    spec: { template: { spec: { containers: [{ name: 'coredns', securityContext }] } } },
  };
  const patches = [{ patch: JSON.stringify(asRoot) }];
  cpSync(dirname(MANIFESTS), join(folder, 'base'), { recursive: true });
  writeFileSync(
    join(folder, 'kustomization.yaml'),
    JSON.stringify({ resources: ['base', 'base/host-resolver'], components, images, patches }),
  );
  return `--kustomize=${folder}`;
}
