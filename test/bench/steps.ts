// What several scenarios begin with.
import { until } from '../support/wait.ts';
import type { World } from './world.ts';

export const times = (count: number) => Array.from({ length: count }, (_, index) => index);

export async function startComplete(world: World, resyncSeconds?: number) {
  const subject = await world.start(resyncSeconds);
  const complete = ({ text }) => text.split('\n').length > world.size();
  const { at } = await until('complete output', () => subject.peakMiB() && world.writes.find(complete), 900_000, 50);
  return { subject, startMs: at - subject.startedAt };
}

export async function startStandby(world: World) {
  const standby = await world.start();
  await until('the standby', async () => (await standby.metric(/^tunnel_dns_last_sync/)) !== 0, 300_000, 200);
  return standby;
}
