// Builds the program, and fetches a project's tools now, so that no test spends its time on a download.
import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import { ROOT } from '../paths.ts';
import { installPrometheus, oldApiServerPath, type Tool, toolPath } from './tools.ts';

const TOOLS: Tool[] = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'coredns', 'helm'];
const SLOW_TOOLS: Tool[] = ['kubeadm', 'actionlint'];

export default function setup({ name }: TestProject) {
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: ROOT, stdio: 'inherit' });
  TOOLS.forEach(toolPath);
  if (process.env.KUBE_VERSION) oldApiServerPath(process.env.KUBE_VERSION);
  if (name !== 'slow') return;
  SLOW_TOOLS.forEach(toolPath);
  installPrometheus();
  // The chart is always tested on it.
  oldApiServerPath('1.18');
}
