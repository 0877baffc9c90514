// The settings that our Deployment runs with, and how the user's own override them.
import { isDeepStrictEqual } from 'node:util';
import type { V1Container } from '@kubernetes/client-node';
import { parseArguments } from '../config/arguments.ts';
import { envName, type Flag, type FlagTable, flagName, type Given, readFlags } from '../config/flags.ts';
import { SETTINGS_FLAGS, type Settings, toSettings } from '../config/settings.ts';
import { wordsOf } from './pods/command-line.ts';
import { isOurs, type Program, titleOf, type Workload } from './pods/programs.ts';
import { expandVariables } from './pods/variables.ts';

/** These name files and contexts inside the pod. */
const NOT_INHERITED = ['kubeconfig', 'context'];

const INSTANCE_LABEL = 'app.kubernetes.io/instance';

export interface Installation extends Program {
  readonly given: Given;
}

/** `env` holds the container's variables, as far as they can be known. */
export function toInstallation(workload: Workload, container: V1Container, env: Given['env']): Installation {
  const words = wordsOf(container).map(({ text }) => text);
  return { workload, container, given: parseArguments(SETTINGS_FLAGS, expandVariables(words, env), env) };
}

/** Whether the user has left it open which tunnel is meant. */
export function namesNoTunnel(user: Given): boolean {
  return !isGiven(user, 'profile') && !isGiven(user, 'tunnelService');
}

/** Each setting is the user's, or else the Deployment's where that is valid, or else the default. */
export function layeredSettings(user: Given, installation: Installation | undefined): Settings {
  const entries = Object.entries(SETTINGS_FLAGS).map(([key, flag]) => {
    const inherits = installation && !NOT_INHERITED.includes(key) && !isGiven(user, key);
    const source = inherits && isValid(key, flag, installation.given) ? installation.given : user;
    return [key, readFlags({ [key]: flag }, source)[key]];
  });
  return toSettings(Object.fromEntries(entries) as Parameters<typeof toSettings>[0]);
}

/** The Deployment's flags that change a setting of `table` for this user. */
export function inheritedFlags(table: FlagTable, user: Given, installation: Installation): string[] {
  const [layered, alone] = [layeredSettings(user, installation), layeredSettings(user, undefined)];
  const keys = (Object.keys(table) as (keyof Settings)[]).filter((key) => !isDeepStrictEqual(layered[key], alone[key]));
  const { flags, env } = installation.given;
  return keys.flatMap((key) => {
    const texts = (flags[key] ?? [env[envName(key)]]).filter(Boolean);
    return (table[key]?.repeatable ? texts : texts.slice(-1)).map((text) => `${flagName(key)}=${text}`);
  });
}

/** The flags whose values in the Deployment the controller refuses. */
export function badSettings({ given }: Installation): string[] {
  return Object.entries(SETTINGS_FLAGS).flatMap(([key, flag]) => (isValid(key, flag, given) ? [] : [flagName(key)]));
}

export function ownSettings(installation: Installation): Settings {
  return layeredSettings({ flags: {}, env: {}, faults: [] }, installation);
}

/** A cluster may run one controller for each profile, or for each namespace. */
export function chooseInstallation(found: readonly Installation[], user: Given): Installation | undefined {
  const agrees = (installation: Installation): boolean => {
    const [own, wanted] = [ownSettings(installation), layeredSettings(user, installation)];
    return own.namespace === wanted.namespace && own.profile === wanted.profile;
  };
  return found.find(agrees) ?? found[0];
}

/** Another install's DNS serves other records, from a file of the same name. */
export function withoutOtherInstalls(
  workloads: readonly Workload[],
  installation: Installation | undefined,
): Workload[] {
  if (!installation) return [...workloads];
  const { workload: chosen } = installation;
  const isChosen = (workload: Workload): boolean =>
    workload.hostAddress === undefined
      ? titleOf(workload) === titleOf(chosen)
      : workload.podLabels[INSTANCE_LABEL] === chosen.podLabels[INSTANCE_LABEL];
  return workloads.filter((workload) => !isOurs(workload) || isChosen(workload));
}

function isGiven({ flags, env }: Given, key: string): boolean {
  return flags[key] !== undefined || Boolean(env[envName(key)]?.trim());
}

function isValid(key: string, flag: Flag, given: Given): boolean {
  try {
    readFlags({ [key]: flag }, given);
    return true;
  } catch {
    return false;
  }
}
