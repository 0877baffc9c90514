// The kinds of value that flags take. They are written as in Go programs, as Kubernetes users expect.
import { isIP } from 'node:net';
import { canonicalAddress, parsePort } from '../lib/addresses.ts';
import { isHostName, isObjectName, normalizeName } from '../lib/names.ts';
import { parseSelector, type Selector } from '../lib/selector.ts';
import { splitList } from '../lib/text.ts';
import type { HostAlias, PlanSettings } from '../plan/settings.ts';
import type { BindAddress } from '../telemetry/server.ts';

export interface ValueKind<T> {
  /** Stands for the value in --help. */
  readonly placeholder: string;
  /** Completes the sentence "It takes ...". */
  readonly accepts: string;
  /** Gets the text trimmed, and returns undefined to refuse it. */
  readonly parse: (text: string) => T | undefined;
}

export function valueKind<T>(placeholder: string, accepts: string, parse: ValueKind<T>['parse']): ValueKind<T> {
  return { placeholder, accepts, parse };
}

export function oneOf<const T extends string>(choices: readonly T[]): ValueKind<T> {
  return valueKind(choices.join('|'), `one of ${choices.join(', ')}`, (text) => match(choices, text));
}

export const boolean = valueKind('true|false', 'true or false', (text) => {
  if (match(['true', 't', '1'], text)) return true;
  return match(['false', 'f', '0'], text) ? false : undefined;
});

export const filePath = valueKind('file', 'the path of a file', (text) => (/[^/]$/.test(text) ? text : undefined));
export const anyName = valueKind('name', 'a name', (text) => text || undefined);
export const port = valueKind('port', 'a port from 1 to 65535', parsePort);
export const ipAddress = valueKind('ip', 'an IP address', canonicalAddress);
export const ipAddresses = valueKind('ips', 'a list of IP addresses', (text) =>
  allOrNothing(splitList(text).map(canonicalAddress)),
);

export const objectName = valueKind('name', 'a name of lower-case letters, digits, "-" and "."', (text) =>
  isObjectName(text) ? text : undefined,
);

export const labelName = valueKind('name', 'a name of up to 63 lower-case letters, digits and "-"', (text) =>
  isObjectName(text) && /^[^.]{1,63}$/.test(text) ? text : undefined,
);

export const configMapKey = valueKind('key', 'a key of letters, digits, "-", "_" and "."', (text) =>
  /^(?!\.$|\.\.)[\w.-]{1,253}$/.test(text) ? text : undefined,
);

export const domain = valueKind('domain', 'a domain such as cluster.local', parseHostName);

export const selector: ValueKind<Selector> = valueKind(
  'selector',
  'a label selector such as "a=b,c!=d", "a in (b,c)" or "!a"',
  (text) => (text === '' ? undefined : parseSelector(text)),
);

const IP_TYPES = ['InternalIP', 'ExternalIP'];
/** The others are allowed, for lists that are copied from --kubelet-preferred-address-types. */
const ADDRESS_TYPES = [...IP_TYPES, 'Hostname', 'InternalDNS', 'ExternalDNS'];
export const addressTypes = valueKind('types', 'a list of node address types with InternalIP or ExternalIP', (text) => {
  const types = allOrNothing(splitList(text).map((type) => match(ADDRESS_TYPES, type)));
  return types?.some((type) => IP_TYPES.includes(type)) ? types : undefined;
});

export const tunnelAddress = valueKind<PlanSettings['tunnelAddress']>(
  'choice',
  'cluster-ip, load-balancer, or a list of IP addresses',
  (text) => match(['cluster-ip', 'load-balancer'] as const, text) ?? ipAddresses.parse(text),
);

export const hostAlias = valueKind<HostAlias>('ip=names', 'IP=name[,name...], such as 10.0.0.5=api.example', (text) => {
  const [ip = '', list = '', ...extra] = text.split('=');
  const address = canonicalAddress(ip.trim());
  const names = allOrNothing(splitList(list).map(parseHostName));
  return address && names && extra.length === 0 ? { address, names } : undefined;
});

export const namePatterns = valueKind('names', 'a list of names such as registry,*.infra.example', (text) =>
  allOrNothing(splitList(text).map((pattern) => parseHostName(pattern.replace(/^\*\./, '')) && normalizeName(pattern))),
);

export const bindAddress = valueKind<BindAddress | 'off'>(
  'address',
  'an address such as :8080, 127.0.0.1:8080 or [::1]:8080, or 0 for none',
  (text) => {
    if (text === '0') return 'off';
    const [, ipv6, name, digits = ''] = /^(?:\[(.+)\]|([\w.-]*)):(\d+)$/.exec(text) ?? [];
    const number = digits === '0' ? 0 : parsePort(digits);
    if (number === undefined || (ipv6 !== undefined && isIP(ipv6) !== 6)) return undefined;
    return { host: ipv6 ?? (name || undefined), port: number };
  },
);

const UNIT_MS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
// Escaped, since one character past ASCII doubles the memory that the bundle's text takes.
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|\u00b5s|ms|s|m|h)/g;
/** Timers overflow a little above this. */
const MAX_DURATION_MS = 576 * 3.6e6;

/** In milliseconds. A bare number is seconds, as the built-in controller has it. */
export function duration(minimum: string): ValueKind<number> {
  return valueKind('duration', `a duration from ${minimum} to 576h, such as 90s or 1h30m`, (text) => {
    const ms = parseDuration(text);
    return ms >= parseDuration(minimum) && ms <= MAX_DURATION_MS ? ms : undefined;
  });
}

function parseDuration(text: string): number {
  const withUnit = /^\d+(\.\d+)?$/.test(text) ? `${text}s` : text.toLowerCase();
  if (withUnit.replace(DURATION_PART, '') !== '') return Number.NaN;
  const parts = [...withUnit.matchAll(DURATION_PART)];
  return parts.reduce((total, [, amount, unit = '']) => total + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

function parseHostName(text: string): string | undefined {
  const name = normalizeName(text);
  return isHostName(name) ? name : undefined;
}

function match<T extends string>(choices: readonly T[], text: string): T | undefined {
  return choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
}

/** The distinct values, unless there is none or any was refused. */
function allOrNothing<T>(values: readonly (T | undefined)[]): T[] | undefined {
  const valid = values.filter((value) => value !== undefined);
  return valid.length > 0 && valid.length === values.length ? [...new Set(valid)] : undefined;
}
