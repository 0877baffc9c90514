import { expect } from 'vitest';
import type { World } from './world.ts';

async function expectFirst(world: World, status: string, where: string, args: string[]) {
  const report = await world.doctor(...args);
  const [first] = [...report.withStatus('fail'), ...report.withStatus('warn')];
  expect(`${first?.status} ${first?.id} ${first?.cause}`, JSON.stringify(report.checks, null, 1)).toBe(
    `${status} ${where}`,
  );
  expect(first.fix).not.toBe('');
  return first;
}

/** The first failure is this one. `where` is the ids of the check and of the cause. */
export const expectFailure = (world: World, where: string, ...args: string[]) =>
  expectFirst(world, 'fail', where, args);

/** Nothing fails, and the first warning is this one. */
export const expectWarning = (world: World, where: string, ...args: string[]) =>
  expectFirst(world, 'warn', where, args);

export async function expectPass(world: World, id: string) {
  expect((await world.doctor()).of(id)).toMatchObject({ status: 'pass' });
}

/** Runs the fix as it was printed, after which the check passes. */
export async function expectFixWorks(world: World, { id, fix }) {
  await world.paste(fix);
  await expectPass(world, id);
}
