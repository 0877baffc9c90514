import { setFlagsFromString } from 'node:v8';

/**
 * V8's defaults spend memory on speed, but the controller's time goes on waiting and on native code such as JSON.parse.
 * NODE_OPTIONS cannot carry these flags.
 */
export function favorMemory(): void {
  // The top optimizing compiler takes its memory when it first runs, and keeps it.
  setFlagsFromString('--no-turbofan');
  // Collect when garbage has taken a quarter of the room that V8 would give it.
  setFlagsFromString('--incremental-marking-hard-trigger=25');
}
