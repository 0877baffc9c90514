import type { OnProgress } from './gather/kubelet-calls.ts';

const ERASE_LINE = '\r\u001b[K';

export interface Progress {
  readonly update: OnProgress;
  readonly clear: () => void;
}

/** One line that rewrites itself on a terminal. A pipe gets nothing. */
export function progressOn(
  output: { isTTY?: boolean; write(text: string): unknown },
  env: Readonly<Record<string, string | undefined>>,
): Progress {
  const show = (text: string): void => {
    if (output.isTTY && env.TERM !== 'dumb') output.write(ERASE_LINE + text);
  };
  return { update: (done, total) => show(`Calling kubelets: ${done} of ${total}`), clear: () => show('') };
}
