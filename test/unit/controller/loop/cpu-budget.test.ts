import { expect, test } from 'vitest';
import { CpuBudget } from '../../../../src/controller/loop/cpu-budget.ts';

test.for([
  { plans: 1_000, planMs: 5, pauseMs: 0 },
  { plans: 1, planMs: 150, pauseMs: 0 },
  { plans: 1_000, planMs: 50, pauseMs: 250 },
  { plans: 1_000, planMs: 50, quietMs: 250, pauseMs: 0 },
])('at ten plans a second: %j', ({ plans, planMs, quietMs = 0, pauseMs }) => {
  const budget = new CpuBudget();
  for (let plan = 1; plan <= plans; plan++) budget.spent(planMs, plan * 100);
  expect(budget.pauseMs(plans * 100 + quietMs)).toBe(pauseMs);
});
