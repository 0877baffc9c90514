// Runs `status` on the cluster of doctor's tests.
import { expect } from 'vitest';
import { runProgram } from '../controller.ts';
import type { World } from './world.ts';

export async function statusOf({ rig }: World, ...args: string[]) {
  const { status, stdout, stderr } = await runProgram([
    'status',
    `--kubeconfig=${rig.kubeconfig}`,
    '--output=json',
    ...args,
  ]);
  expect(stderr).toBe('');
  const report = JSON.parse(stdout);
  expect(status).toBe(report.healthy ? 0 : 1);
  return { ...report, causes: report.problems.map((problem) => `${problem.status} ${problem.cause}`) };
}
