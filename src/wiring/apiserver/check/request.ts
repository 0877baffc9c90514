// What `setup apiserver` or the agent asks for. Most fields are the flags of the same name.
import type { KubeconfigChoice } from '../../../kube/auth/kubeconfig.ts';
import type { KubeClient } from '../../../kube/client.ts';
import type { HostPaths } from '../host/files.ts';

export interface ChangeRequest extends HostPaths, KubeconfigChoice {
  readonly undo: boolean;
  /** Turns each hazard into a warning. */
  readonly force: boolean;
  readonly nameserver?: string;
  readonly dropNameserver: readonly string[];
  readonly clusterDomain: string;
  readonly kubeletCa?: 'remove' | 'keep';
  readonly resolvConf?: string;
  readonly hostsFile?: string;
  /** A folder that should get our patch. One that has it already is kept up to date without this. */
  readonly kubeadmPatches?: string;
  readonly namespace: string;
  /**
   * Only the agent gives this, in place of a kubeconfig. Its `nameserver` is the chart's, and nobody reads its
   * warnings, so what cannot be checked is refused.
   */
  readonly agentClient?: KubeClient;
}
