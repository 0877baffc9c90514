// All that these tests know of the cluster. Nothing has a default, so that they never use a cluster by accident.
export function required<Name extends string>(meanings: Record<Name, string>) {
  const missing = Object.entries<string>(meanings).filter(([name]) => !process.env[name]);
  const lines = missing.map(([name, meaning]) => `  ${name}: ${meaning}`);
  if (lines.length > 0) throw new Error(['Set these first; test/e2e/README.md shows how.', ...lines].join('\n'));
  return process.env as Record<Name, string>;
}

export const settings = required({
  E2E_KUBECONFIG: 'the kubeconfig of a disposable one-node cluster',
  E2E_IMAGE: "the controller's image, as name:tag",
  E2E_COREDNS_IMAGE: "CoreDNS's image, as name:tag",
});

export function imageValues(image: string) {
  const colon = image.lastIndexOf(':');
  return { repository: image.slice(0, colon), tag: image.slice(colon + 1) };
}
