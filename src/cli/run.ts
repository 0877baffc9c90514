import { setMaxListeners } from 'node:events';
import { type Given, readFlags } from '../config/flags.ts';
import { SETTINGS_FLAGS, SETTINGS_GROUPS, settingsConflicts, toSettings } from '../config/settings.ts';
import { createController } from '../controller/controller.ts';
import { kubeconfigFaults } from '../kube/auth/kubeconfig.ts';
import { connect } from '../kube/client.ts';
import { PRODUCT, VERSION } from '../lib/product.ts';
import { sleep } from '../lib/time.ts';
import { createLogger } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { serveTelemetry } from '../telemetry/server.ts';
import type { CommandSpec } from './command.ts';

const FLUSH_MS = 1_000;

export const runCommand: CommandSpec = {
  name: 'run',
  summary: 'keep the node records and the tunnel ports right (the default command)',
  groups: SETTINGS_GROUPS,
  epilogue: `Examples:
  ${PRODUCT} --kubeconfig ~/.kube/config --log-format text
  ${PRODUCT} --profile raven --hosts-file /run/tunnel-dns/hosts
  ${PRODUCT} --tunnel-address 192.0.2.10 --host-alias 192.0.2.1=api.example

Exit status: 0 after SIGTERM or SIGINT, 2 for bad configuration.`,
  action: run,
};

async function run(given: Given): Promise<never> {
  const signal = stopSignal();
  const settings = toSettings(
    readFlags(SETTINGS_FLAGS, given, (values) => [...settingsConflicts(values), ...kubeconfigFaults(values)]),
  );
  const metrics = new Metrics();
  const log = createLogger(settings, () => metrics.logLinesDropped.inc());
  const client = connect(settings, (method, code) => metrics.apiRequests.inc({ method, code }));

  const controller = await createController({ settings, client, log, metrics, signal });
  const stopServing = await serveTelemetry(settings, metrics.registry, controller, log);
  log.info({ version: VERSION, profile: settings.profile, namespace: settings.namespace }, 'started');
  await controller.run();
  stopServing();
  log.info('stopped');
  // Unlike the output of other commands, a log that cannot be written is no failure, and is not waited for.
  await Promise.race([new Promise((resolve) => process.stdout.write('', resolve)), sleep(FLUSH_MS)]);
  process.exit(0);
}

function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // Every watch, loop and request listens to it.
  setMaxListeners(0, stop.signal);
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => stop.abort());
  return stop.signal;
}
