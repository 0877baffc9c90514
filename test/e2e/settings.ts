// All that these tests know of the cluster. Nothing has a default, so that they never use a cluster by accident.
const MEANINGS = {
  E2E_KUBECONFIG: 'the kubeconfig of a disposable one-node cluster',
  E2E_IMAGE: "the controller's image, as name:tag",
  E2E_COREDNS_IMAGE: "CoreDNS's image, as name:tag",
  E2E_STATIC_POD_DIR: "the kubelet's folder of static pods",
  E2E_APISERVER_RESOLV_CONF: 'the file that kube-apiserver sees as /etc/resolv.conf',
};

const missing = Object.entries(MEANINGS).filter(([name]) => !process.env[name]);
if (missing.length > 0) {
  const lines = missing.map(([name, meaning]) => `  ${name}: ${meaning}`);
  throw new Error(['Set these first; test/e2e/README.md shows how.', ...lines].join('\n'));
}

export const settings = process.env as Record<keyof typeof MEANINGS, string>;

export function imageValues(image: string) {
  const colon = image.lastIndexOf(':');
  return { repository: image.slice(0, colon), tag: image.slice(colon + 1) };
}
