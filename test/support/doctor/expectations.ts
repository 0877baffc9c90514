import { expect } from 'vitest';
import type { World } from './world.ts';

async function expectFirst(world: World, status: string, id: string, message: RegExp, args: string[]) {
  const report = await world.doctor(...args);
  const [first] = [...report.withStatus('fail'), ...report.withStatus('warn')];
  expect(first, JSON.stringify(report.checks, null, 1)).toMatchObject({
    id,
    status,
    message: expect.stringMatching(message),
  });
  expect(first.fix).not.toBe('');
  return first;
}

/** The first failure is this one. */
export const expectFailure = (world: World, id: string, message: RegExp, ...args: string[]) =>
  expectFirst(world, 'fail', id, message, args);

/** Nothing fails, and the first warning is this one. */
export const expectWarning = (world: World, id: string, message: RegExp, ...args: string[]) =>
  expectFirst(world, 'warn', id, message, args);

export async function expectPass(world: World, id: string) {
  expect((await world.doctor()).of(id)).toMatchObject({ status: 'pass' });
}

/** Runs the fix as it was printed, after which the check passes. */
export async function expectFixWorks(world: World, { id, fix }) {
  await world.paste(fix);
  await expectPass(world, id);
}
