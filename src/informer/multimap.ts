/** Objects by the values that a function gives for them. */
export interface Multimap<T> {
  add(object: T): void;
  remove(object: T): void;
  get(value: string): ReadonlySet<T>;
}

const nothing: ReadonlySet<never> = /* @__PURE__ */ new Set();

export function createMultimap<T>(valuesOf: (object: T) => readonly string[], objects: Iterable<T> = []): Multimap<T> {
  const groups = new Map<string, Set<T>>();
  // Remembered, since a function that reads the clock or other state may answer differently later.
  const filed = new Map<T, readonly string[]>();

  function add(object: T): void {
    const values = valuesOf(object);
    filed.set(object, values);
    for (const value of values) {
      const group = groups.get(value);
      if (group) group.add(object);
      else groups.set(value, new Set<T>().add(object));
    }
  }

  function remove(object: T): void {
    for (const value of filed.get(object) ?? []) {
      const group = groups.get(value);
      if (group?.delete(object) && group.size === 0) groups.delete(value);
    }
    filed.delete(object);
  }

  for (const object of objects) add(object);
  return { add, remove, get: (value) => groups.get(value) ?? nothing };
}
