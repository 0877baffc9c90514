// Child processes and folders that cannot outlive us. Each has a watchdog that holds a pipe from this process and
// acts when the pipe closes, which it does however we end: by Ctrl-C, a crash or SIGKILL.
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const SUPERVISED = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';
const KEPT_LINES = 200;

export type Child = ReturnType<typeof startProcess>;

export function startProcess(
  command: string,
  args: string[],
  options: { env?: NodeJS.ProcessEnv; cwd?: string; onLine?: (line: string) => void } = {},
) {
  // Detached, so that the watchdog's process group holds nothing but this child and its own children.
  const child = spawn('/bin/sh', ['-c', SUPERVISED, 'sh', command, ...args], { ...options, detached: true });
  const tail: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (text) => {
      // A test may have filled the pipe with zeros.
      const line = text.replaceAll('\0', '');
      if (tail.push(line) > KEPT_LINES) tail.shift();
      options.onLine?.(line);
    });
  }
  const exited = once(child, 'close').then(([code, signal]) => code ?? signal);
  return {
    pid: child.pid as number,
    /** Resolves to the exit status, or the name of the signal. */
    exited,
    running: () => child.exitCode === null && child.signalCode === null,
    output: () => tail.join('\n'),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

/** Runs a command to its end, whatever its exit status. */
export async function runProcess(
  command: string,
  args: string[],
  options: { env?: NodeJS.ProcessEnv; cwd?: string; input?: string | Buffer } = {},
) {
  const child = spawn(command, args, options);
  child.stdin.on('error', () => {}).end(options.input);
  const read = async (stream) => Buffer.concat(await stream.toArray()).toString();
  const [stdout, stderr, [status]] = await Promise.all([read(child.stdout), read(child.stderr), once(child, 'close')]);
  return { status: status as number | null, stdout, stderr };
}

let scratchRoot: string | undefined;

/** A new empty folder, removed when this process ends. */
export function scratch() {
  if (!scratchRoot) {
    scratchRoot = mkdtempSync(join(tmpdir(), 'tunnel-dns-'));
    // A second try, in case a server was still writing there as it died.
    const script = 'read _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';
    const watchdog = spawn('/bin/sh', ['-c', script, 'sh', scratchRoot], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    watchdog.unref();
    (watchdog.stdin as Socket).unref();
  }
  return mkdtempSync(join(scratchRoot, 'x'));
}

const FIRST_PORT = 12_000;
const PORTS = 10_000;

/**
 * A port that stays ours while its server starts or restarts. It is below the range of outgoing connections, and we
 * hold a second port as its lock, so that no other test process picks it.
 */
export async function freePort(): Promise<number> {
  const port = FIRST_PORT + randomInt(PORTS);
  const lock = await listenOn(port + PORTS);
  const probe = lock && (await listenOn(port));
  if (!probe) return freePort();
  await once(probe.ref().close(), 'close');
  return port;
}

function listenOn(port: number) {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server.unref(),
    () => undefined,
  );
}
