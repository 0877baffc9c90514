import { readdirSync, readlinkSync } from 'node:fs';

/**
 * Returns a function that counts the files and sockets that a process has kept open since a call `ms` ago or more.
 * A leak adds to these. The count of all open files also goes up and down with each fault's retries.
 */
export function filesOpenFor(ms: number) {
  let firstSeen = new Map<string, number>();
  return (pid: number, now = performance.now()) => {
    firstSeen = new Map(openFiles(pid).map((file) => [file, firstSeen.get(file) ?? now]));
    return [...firstSeen.values()].filter((at) => now - at >= ms).length;
  };
}

function openFiles(pid: number) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return `${fd} ${readlinkSync(`/proc/${pid}/fd/${fd}`)}`;
    } catch {
      // It was closed meanwhile.
      return [];
    }
  });
}
