import { expect } from 'vitest';
import { runProcess, scratch } from '../process.ts';
import { toolPath } from '../tools/tools.ts';
import type { World } from './world.ts';

/** Nothing signs it, so any well-formed request will do. */
const REQUEST = `-----BEGIN CERTIFICATE REQUEST-----
MIHwMIGXAgEAMDUxFTATBgNVBAoMDHN5c3RlbTpub2RlczEcMBoGA1UEAwwTc3lz
dGVtOm5vZGU6Y2xvdWQtMTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABMWV9EAN
dzq5k48yZwJAbGBuMVJ6ZEz2hK+2fk3bpb2E/hiY3ULBBoP3LDPPU6O4neOpUgEc
VlMlw4rGNfjrebigADAKBggqhkjOPQQDAgNIADBFAiAWhX+4GS5zHFG15WwiG6WL
orQ8tlkTW3mFT/7J6f606QIhANoh5TMIKUYP0x82JEUTHvrVCO2lUW5qR+GYxutn
0Tz6
-----END CERTIFICATE REQUEST-----
`;

/** Creates the CSR as that node's kubelet does. */
export async function requestServingCertificate({ rig }: World, node: string, name: string) {
  const spec = {
    signerName: 'kubernetes.io/kubelet-serving',
    usages: ['digital signature', 'server auth'],
    request: Buffer.from(REQUEST).toString('base64'),
  };
  const object = { apiVersion: 'certificates.k8s.io/v1', kind: 'CertificateSigningRequest', metadata: { name }, spec };
  const flags = [`--kubeconfig=${rig.kubeconfig}`, `--cache-dir=${scratch()}`, '--as-group=system:masters'];
  const args = [...flags, `--as=system:node:${node}`, 'create', '--validate=false', '--filename=-'];
  expect(await runProcess(toolPath('kubectl'), args, { input: JSON.stringify(object) })).toMatchObject({ status: 0 });
}
