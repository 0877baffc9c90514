export const MAX_NAME_LENGTH = 253;

const HOST_LABEL = /^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$/;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

/** Lower case, with no final dot. Only ASCII is folded: toLowerCase() would turn the Kelvin sign into a "k". */
export function normalizeName(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, '');
}

/** Whether a normalized name is a host name. Digits and dots alone are not: resolvers read them as an address. */
export function isHostName(name: string): boolean {
  return (
    name.length <= MAX_NAME_LENGTH && !/^[\d.]+$/.test(name) && name.split('.').every((label) => HOST_LABEL.test(label))
  );
}

/** Whether Kubernetes accepts this as the name of a Node, a ConfigMap or a Lease. */
export function isObjectName(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && OBJECT_NAME.test(name);
}

export function firstLabel(name: string): string {
  return name.split('.', 1)[0] ?? '';
}

/** All but the first label. Empty for a name of one label. */
export function domainOf(name: string): string {
  return name.split('.').slice(1).join('.');
}
