import type { Cluster } from '../support/cluster.ts';
import type { Webhook } from '../support/servers/admission.ts';
import type { Rig } from '../support/servers/rig.ts';
import type { Random } from './random.ts';
import type { Replica } from './replica.ts';

export interface FaultContext {
  rig: Rig;
  cluster: Cluster;
  webhook: Webhook;
  random: Random;
  /** The first is never killed, so that a leak has time to show. */
  replicas: Replica[];
  /** Either replica. */
  target: Replica;
  /** Waits a short while, or with `long`, past the renew deadline. Then waits for the joins that are due. */
  hold: (long?: boolean) => Promise<void>;
}

/** Faults by name. Each starts, lasts for a while, and ends. */
export type Lane = Record<string, (context: FaultContext) => Promise<unknown>>;

export interface Scenario {
  /** The replicas' flags. */
  args: string[];
  /** Lanes run side by side, so that faults overlap. Those of one lane never do. */
  lanes: Lane[];
  /** The range of a long `hold`. */
  longHoldMs: [number, number];
  /** Where given, each join must be in the ConfigMap and in both hosts files within this time. */
  joinBoundMs?: number;
}
