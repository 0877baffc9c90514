import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ControllerOptions, startController } from '../support/controller.ts';
import { PROGRAM } from '../support/paths.ts';
import { scratch } from '../support/process.ts';
import { startProxy } from '../support/servers/proxy.ts';
import type { Rig } from '../support/servers/rig.ts';
import { logPipe } from './log-pipe.ts';

export type Replica = Awaited<ReturnType<typeof startReplica>>;

/** A controller with a network, a log and a hosts file of its own, which outlive its restarts as a pod's would. */
export async function startReplica(rig: Rig, args: string[], runtime: Partial<ControllerOptions>) {
  const proxy = await startProxy(rig);
  proxy.limitPages(50);
  const file = join(scratch(), 'hosts');
  const log = logPipe();
  const start = () =>
    startController({
      ...runtime,
      command: [...log.prefix, ...(runtime.command ?? [process.execPath, PROGRAM])],
      kubeconfig: proxy.kubeconfig,
      args: [`--hosts-file=${file}`, ...args],
    });
  const replica = {
    proxy,
    log,
    process: await start(),
    restarting: false,
    hostsText: () => readFileSync(file, 'utf8'),
    async restart(signal: NodeJS.Signals, meanwhile: () => Promise<void>) {
      replica.restarting = true;
      const status = await replica.process.stop(signal);
      if (signal === 'SIGTERM' && status !== 0) throw new Error(`SIGTERM gave the exit status ${status}`);
      await meanwhile();
      replica.process = await start();
      replica.restarting = false;
    },
    async stop() {
      await replica.process.stop();
      proxy.stop();
    },
  };
  return replica;
}
