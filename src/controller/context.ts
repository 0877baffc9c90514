import type { Settings } from '../config/settings.ts';
import type { WatchContext } from '../sources/watch.ts';

/** What every part of the controller works with. */
export interface Context extends WatchContext {
  readonly settings: Settings;
}
