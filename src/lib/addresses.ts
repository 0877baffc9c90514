import { isIPv4, isIPv6, SocketAddress } from 'node:net';

/** The one form of an IP address that we publish, or undefined for anything that a client cannot connect to. */
export function canonicalAddress(text: string): string | undefined {
  if (isIPv4(text)) return text === '0.0.0.0' ? undefined : text;
  if (!isIPv6(text) || text.includes('%')) return undefined;
  const { address } = new SocketAddress({ address: text, family: 'ipv6' });
  const mappedIPv4 = /^::ffff:([\d.]+)$/.exec(address)?.[1];
  if (mappedIPv4 !== undefined) return canonicalAddress(mappedIPv4);
  return address === '::' ? undefined : address;
}

/** The valid addresses among `texts`, in order and without repeats. */
export function validAddresses(texts: readonly (string | undefined)[]): string[] {
  // A trimmed string keeps the whole text alive, and the API server takes an address with a megabyte of spaces.
  const trim = (text: string): string => (text === text.trim() ? text : structuredClone(text.trim()));
  return [...new Set(texts.flatMap((text) => canonicalAddress(trim(text ?? '')) ?? []))];
}

/** In their canonical form: "this network", link-local, multicast and broadcast addresses. */
const LOCAL_ONLY = /^(0\.|169\.254\.|(22[4-9]|23\d)\.|255\.255\.255\.255$|fe[89ab][\da-f]:|ff[\da-f]{2}:)/;

export function isLoopback(address: string): boolean {
  return address.startsWith('127.') || address === '::1';
}

/** Whether a host on another network can reach one host at this canonical address. */
export function isRoutable(address: string): boolean {
  return !isLoopback(address) && !LOCAL_ONLY.test(address);
}

export function firstOfEachFamily(addresses: readonly string[]): string[] {
  const ipv4 = addresses.find((address) => !address.includes(':'));
  const ipv6 = addresses.find((address) => address.includes(':'));
  return [ipv4, ipv6].filter((address) => address !== undefined);
}

/** In any order. Neither list may have repeats. */
export function sameAddresses(a: readonly string[], b: readonly string[]): boolean {
  return a === b || (a.length === b.length && new Set([...a, ...b]).size === a.length);
}

export function parsePort(text: string): number | undefined {
  const port = /^\d{1,5}$/.test(text) ? Number(text) : 0;
  return port >= 1 && port <= 65535 ? port : undefined;
}

export function withPort(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
