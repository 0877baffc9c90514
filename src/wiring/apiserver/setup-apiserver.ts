// The command: runs the transaction, and puts its results into words. Nothing else here touches the process.
import { UserError } from '../../lib/errors.ts';
import { print } from '../../lib/output.ts';
import { PRODUCT } from '../../lib/product.ts';
import { printable } from '../../lib/text.ts';
import { abortOnSignal } from '../interrupt.ts';
import { type Cause, usingFile } from './causes.ts';
import { checkChange, previewChange } from './check/check.ts';
import type { ChangeRequest } from './check/request.ts';
import type { FileEdit } from './host/files.ts';
import { KUBEADM_PATCH_FILE } from './manifest/kubeadm-patch.ts';
import { readPendingChange } from './transaction/journal.ts';
import type { ServerState } from './transaction/readiness.ts';
import { applyChange, type Failure, finishChange, type Outcome, type Written } from './transaction/transaction.ts';

interface ApiServerSetup extends ChangeRequest {
  readonly write: boolean;
  readonly kubeadmPatch: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

const ERASE_LINE = process.stderr.isTTY ? '\r\u001b[K' : '';

const RESTARTS: Readonly<Record<Written['restart'], string>> = {
  ready: 'kube-apiserver has restarted, and is ready.',
  not_needed: 'Nothing to change in the manifest, so kube-apiserver is not restarted.',
  not_running: 'No kube-apiserver answered on this host before the write, so this did not wait for one.',
  not_awaited: 'The kubelet now restarts kube-apiserver. Wait until it is back before you go on to another host.',
};

const STATES: Readonly<Record<ServerState, string>> = {
  not_restarted: 'the old one still runs',
  down: 'it is down',
  starting: 'it is starting',
  settling: 'it answers, and must stay up',
  ready: 'it is ready',
};

const FAILURES: Readonly<Record<Failure, string>> = {
  not_ready: 'The new kube-apiserver was not ready within --timeout. "crictl ps -a" and "crictl logs" show why.',
  not_restarted:
    'The kubelet did not restart kube-apiserver within --timeout. Check that it runs, and that it reads this file. ' +
    'To edit a copy of the manifest, give --timeout 0.',
  aborted: 'The wait was interrupted.',
  incomplete: 'The manifest is as it was before the change, so the change is cancelled.',
};

export async function setUpApiServer(settings: ApiServerSetup): Promise<void> {
  if (settings.write) return write(settings);
  // Standard output gets the manifest or the patch and nothing else, so that it can be redirected.
  const { text, patch } = await previewChange(settings, report);
  print((settings.kubeadmPatch && patch) || text);
}

async function write(settings: ApiServerSetup): Promise<void> {
  const { manifest, timeout: timeoutMs, undo } = settings;
  const options = { timeoutMs, onWrite, onWait, onRestore };
  // --undo is the way out of a bad change, and must not wait for it.
  const resumes = !undo && timeoutMs > 0;
  const pending = resumes ? await usingFile('--manifest', manifest, () => readPendingChange(settings)) : undefined;
  let signal: AbortSignal | undefined;
  if (pending) {
    report('An earlier run was ended before kube-apiserver was back. Finishing that first.');
    signal = abortOnSignal();
    const outcome = await finishChange(pending, { ...options, signal });
    // A change that never reached the manifest has not failed, so this run may make it.
    if (outcome.status === 'restored' && !(outcome.failure === 'incomplete' && outcome.ready)) reportOutcome(outcome);
  }

  const verdict = await checkChange(settings, report);
  if (verdict.status === 'refused') throw refusalError(verdict.causes);
  if (verdict.status === 'unchanged') {
    report(undo ? `Nothing to undo: ${PRODUCT} has changed nothing.` : 'Nothing to change: it is already set up.');
    return;
  }
  signal ??= abortOnSignal();
  reportOutcome(await applyChange(verdict.change, { ...options, signal }));
}

/** Throws unless the change was made. */
function reportOutcome(outcome: Outcome): void {
  if (outcome.status === 'written') return report(RESTARTS[outcome.restart]);
  process.stderr.write(ERASE_LINE);
  if (outcome.status === 'superseded') {
    throw new UserError(
      'Something else changed the manifest during the wait, and its version stays. ' +
        'Once kube-apiserver is ready, run this again.',
    );
  }
  const state = outcome.ready ? 'is ready' : 'is NOT ready yet. Do not go on to another host';
  throw new UserError(`${FAILURES[outcome.failure]} The old files are restored, and kube-apiserver ${state}.`);
}

function refusalError(causes: readonly Cause[]): UserError {
  const lines = causes.map(({ id, message }) => `  - ${printable(message)} [${id}]`);
  return new UserError(['Nothing was changed, because:', ...lines, '--force goes on regardless.'].join('\n'));
}

function onWrite(edits: readonly FileEdit[], backup: string | undefined): void {
  for (const { path, before, after } of edits) {
    report(`${after === undefined ? 'Removed' : 'Wrote'} ${path}.`);
    if (before === undefined && path.endsWith(KUBEADM_PATCH_FILE)) {
      report('Give its folder as --patches to every kubeadm upgrade and kubeadm join --control-plane.');
    }
  }
  if (backup) report(`The manifest's backup is ${backup}.`);
}

function onWait(state: ServerState, elapsedMs: number): void {
  if (!process.stderr.isTTY) return;
  process.stderr.write(`${ERASE_LINE}Waiting for kube-apiserver: ${STATES[state]} (${Math.round(elapsedMs / 1000)} s)`);
}

function onRestore(): void {
  report('Putting the old files back, and waiting for kube-apiserver again.');
}

function report(line: string): void {
  process.stderr.write(`${ERASE_LINE}${printable(line)}\n`);
}
