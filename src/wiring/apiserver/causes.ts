// Why a change is refused. Programs act on the ids, so they never change.
import { codeOf, messageOf, UserError } from '../../lib/errors.ts';
import { quote } from '../../lib/text.ts';

/** There is no change to make, so --force does not help. */
type Obstacle = 'no_static_pod' | 'kubelet_ca' | 'cluster_unreadable' | 'host_error';

/** The change would not work, or would do harm. docs/setup.md lists these. */
type Hazard =
  | 'nameserver_silent'
  | 'old_nameserver_silent'
  | 'nameserver_without_records'
  | 'nameserver_unreachable'
  | 'cluster_ip_before_etcd'
  | 'etcd_unresolvable'
  | 'hosts_entry'
  | 'node_unresolvable'
  | 'https_proxy'
  | 'egress_proxy'
  | 'resolv_conf_mounted'
  | 'duplicate_manifest'
  | 'patch_edited'
  | 'patch_overridden';

export interface Cause {
  readonly id: Obstacle | Hazard;
  /** Whole sentences: the cause, then the fix. */
  readonly message: string;
  /**
   * Where it stops nothing. A `person` can judge what may be harmless, but an agent cannot. An `undo` is the way out.
   * An agent that is `rewiring` a host after an upgrade is held up neither by what any kubelet can cause, nor by what a
   * person has judged: all its edge nodes would stay out of reach.
   */
  readonly onlyWarns?: readonly ('person' | 'undo' | 'rewiring')[];
}

/** Takes what the user should know, one line at a time. A line that asks for care starts with "warning: ". */
export type Note = (line: string) => void;

export const OTHER_WAYS = 'see "Other ways to run kube-apiserver" in docs/setup.md';

export class Refusal extends UserError implements Cause {
  readonly id: Obstacle;

  constructor(id: Obstacle, message: string) {
    super(message);
    this.id = id;
  }
}

/** Turns an error about a file's content, or from the file system, into a refusal that names the flag. */
export async function usingFile<T>(flag: string, path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    const advice = codeOf(error) === 'EACCES' ? '. Run this as root' : '';
    const id = error instanceof Refusal ? error.id : 'host_error';
    throw new Refusal(id, `${flag} ${quote(path)} cannot be used: ${messageOf(error)}${advice}.`);
  }
}
