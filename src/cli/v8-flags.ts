// V8's defaults trade memory for speed. NODE_OPTIONS cannot carry these flags, so the program sets them itself.
import { setFlagsFromString } from 'node:v8';

/** For the controller, which spends its time waiting, and in native code such as JSON.parse. */
export function favorMemory(): void {
  // The optimizing compilers take their memory when they first run, and keep it.
  setFlagsFromString('--no-turbofan --no-maglev');
  // Collect when garbage has taken a quarter of the room that V8 would give it.
  setFlagsFromString('--incremental-marking-hard-trigger=25');
}

/** For the commands that end by themselves. */
export function favorSpeed(): void {
  setFlagsFromString('--turbofan --incremental-marking-hard-trigger=0');
}
