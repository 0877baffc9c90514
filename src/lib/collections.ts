/** Like `Map.groupBy`, which Node 20 lacks. An item with no key is left out. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key | undefined): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined) addTo(groups, key, item);
  }
  return groups;
}

export function addTo<T, Key>(groups: Map<Key, T[]>, key: Key, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}
