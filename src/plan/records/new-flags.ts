// What the flags alone say of the records from an earlier run. It needs no cluster, which a wrong record may keep down.
import type { PlanSettings } from '../settings.ts';
import type { NeededName } from '../snapshot.ts';
import type { Records } from './hosts.ts';
import { formatNeededNames, parseNeededNames } from './needed-names.ts';
import { findProtectedNames } from './protected-names.ts';
import { hostAliases } from './records.ts';

/** What the next start needs to know of our flags, and of kube-apiserver's. docs/formats.md has the format. */
export function flagsText(settings: PlanSettings, needed: readonly NeededName[]): string {
  const patterns = settings.protectedNames.flat().map((pattern) => `protected ${pattern}\n`);
  const aliases = [...hostAliases(settings).keys()].map((name) => `alias ${name}\n`);
  return [...patterns, ...aliases, formatNeededNames(needed)].join('');
}

export function applyNewFlags(records: Records, earlierFlags: string, settings: PlanSettings): Records {
  const earlier = new Set(earlierFlags.split('\n'));
  // What an earlier pattern left in the file is a control-plane node's own name.
  const added = settings.protectedNames.flat().filter((pattern) => !earlier.has(`protected ${pattern}`));
  const searches = parseNeededNames(earlierFlags).filter(({ kind }) => kind === 'search');
  const protectionOf = findProtectedNames(searches, [], { ...settings, protectedNames: [added] });
  const staying = [...records].filter(([name]) => !protectionOf(name) && !earlier.has(`alias ${name}`));
  return new Map([...staying, ...hostAliases(settings)]);
}
