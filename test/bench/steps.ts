// What several scenarios begin with.
import { until } from '../support/wait.ts';
import type { Subject } from './subject.ts';
import type { World } from './world.ts';

export const times = (count: number) => Array.from({ length: count }, (_, index) => index);

export async function startComplete(world: World, resyncSeconds?: number) {
  const subject = await world.start(resyncSeconds);
  return { subject, startMs: (await untilComplete(world, subject)) - subject.startedAt };
}

/** When the output first had every node. */
export async function untilComplete(world: World, subject: Subject) {
  const complete = ({ text }) => text.split('\n').length > world.size();
  return (await until('complete output', () => subject.peakMiB() && world.writes.find(complete), 900_000, 50)).at;
}

export async function startStandby(world: World) {
  const standby = await world.start();
  await until('the standby', async () => (await standby.metric(/^tunnel_dns_last_sync/)) !== 0, 300_000, 200);
  return standby;
}
