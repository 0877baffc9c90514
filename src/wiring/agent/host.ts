// What the agent sees of its host, apart from what the transaction's check reads.
import { existsSync, lstatSync, readdirSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { UNDO_ANNOTATION } from '../../inspect/apiserver/apiserver.ts';
import { readSmallFile } from '../apiserver/host/files.ts';
import { parsePod } from '../apiserver/manifest/manifest.ts';
import { containerOf } from '../apiserver/manifest/wiring.ts';
import { endpointOf } from '../apiserver/transaction/probe.ts';
import type { HostFacts } from './decide.ts';

export interface HostFiles {
  readonly manifest: string;
  readonly kubeadmPatches: string;
  readonly resolvConf: string;
  readonly hostsFile: string;
}

export function readHost({ manifest, resolvConf }: HostFiles, wroteAt: number | undefined): HostFacts {
  const pod = podIn(manifest);
  const others = filesIn(dirname(manifest)).filter((path) => path !== manifest);
  const replacedAt = manifestChangedAt(manifest);
  return {
    changedAt: Math.max(replacedAt === wroteAt ? 0 : replacedAt, ...others.map(changeTime)),
    resolverChangedAt: pod?.metadata?.annotations?.[UNDO_ANNOTATION] ? (statOf(resolvConf)?.mtimeMs ?? 0) : 0,
    image: pod && containerOf(pod).image,
    port: pod && endpointOf(pod).port,
  };
}

/** With its folder, whose time also moves when a file is removed. */
export function manifestChangedAt(manifest: string): number {
  return Math.max(changeTime(manifest), changeTime(dirname(manifest)));
}

/** Differs whenever a file that the check reads has changed. */
export function versionOf({ manifest, kubeadmPatches, resolvConf, hostsFile }: HostFiles): string {
  const paths = [manifest, resolvConf, hostsFile, ...filesIn(kubeadmPatches)];
  return paths.map((path) => statOf(path)?.ctimeMs).join();
}

/**
 * A mounted file stays the old one when the host replaces it, and only a new container gets the new one.
 * Returns a function that finds such a file: it was removed or renamed, which moves its ctime alone.
 */
export function watchForReplacement(paths: readonly string[]): () => string | undefined {
  const seen = new Map(paths.map((path) => [path, statOf(path)]));
  return () =>
    paths.find((path) => {
      const [before, after] = [seen.get(path), statOf(path)];
      seen.set(path, after);
      return after?.nlink === 0 || (after?.ctimeMs !== before?.ctimeMs && after?.mtimeMs === before?.mtimeMs);
    });
}

function podIn(manifest: string): V1Pod | undefined {
  try {
    return parsePod(readSmallFile(manifest));
  } catch {
    // The check says what is wrong with it.
    return undefined;
  }
}

function filesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

/** Not the mtime, which a tool may copy from the file's source. */
function changeTime(path: string): number {
  return Math.floor(lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0);
}

function statOf(path: string): Stats | undefined {
  return statSync(path, { throwIfNoEntry: false });
}
