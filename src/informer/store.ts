import { KubewireError, typeName } from "kubewire/runtime";
import type { StoredObject } from "../core/objects/object-types.js";
import { labelTerms, meetsAll, parseSelector, type LabelQuery } from "../core/objects/selectors.js";

/** The values under which an object is found. `undefined` stands for none. */
export type IndexFunction<T> = (object: T) => string | undefined | readonly (string | undefined)[];

/** Narrows `Informer.list`. The cache answers, so no request is made. */
export interface Query {
  /** Only objects in this namespace. The lookup throws if the informer does not watch it. */
  namespace?: string | undefined;
  /** Only objects whose labels match, such as `"app=cart"` or `{ app: "cart" }`. */
  labelSelector?: LabelQuery | undefined;
}

export interface Store<T> {
  readonly objects: ReadonlyMap<string, T>;
  /** Without an object, removes the key. */
  set(key: string, object: T | undefined): void;
  /** Fills an empty store by taking over this map, which is quicker than setting each key. */
  adopt(objects: Map<string, T>): void;
  list(query: Query): T[];
  byIndex(name: string, value: string): T[];
  /** Gives the new index's lookup. */
  addIndex(index: IndexFunction<T>): (value: string) => T[];
}

/** Objects by the values that a function gives for them. */
interface Multimap<T> {
  add(object: T): void;
  remove(object: T): void;
  get(value: string): ReadonlySet<T>;
}

const nothing: ReadonlySet<never> = /* @__PURE__ */ new Set();

function createMultimap<T>(valuesOf: (object: T) => readonly string[], objects: Iterable<T> = []): Multimap<T> {
  const groups = new Map<string, Set<T>>();
  // Remembered, since a function that reads the clock or other state may answer differently later.
  const valuesByObject = new Map<T, readonly string[]>();

  function add(object: T): void {
    const values = valuesOf(object);
    valuesByObject.set(object, values);
    for (const value of values) {
      const group = groups.get(value);
      if (group) group.add(object);
      else groups.set(value, new Set<T>().add(object));
    }
  }

  function remove(object: T): void {
    for (const value of valuesByObject.get(object) ?? []) {
      const group = groups.get(value);
      if (group?.delete(object) && group.size === 0) groups.delete(value);
    }
    valuesByObject.delete(object);
  }

  for (const object of objects) add(object);
  return { add, remove, get: (value) => groups.get(value) ?? nothing };
}

function checkedIndex<T>(name: string, index: IndexFunction<T>, objects?: Iterable<T>): Multimap<T> {
  return createMultimap((object) => {
    const values = [index(object)].flat().filter((value) => value != null);
    const wrong = values.find((value) => typeof value !== "string");
    if (wrong !== undefined) throw new KubewireError(`the index ${name} must give strings, got ${typeName(wrong)}`);
    return values;
  }, objects);
}

export function createStore<T extends StoredObject>(indexes: Record<string, IndexFunction<T>>): Store<T> {
  let objects = new Map<string, T>();
  const custom = new Map(Object.entries(indexes).map(([name, index]) => [name, checkedIndex(name, index)]));
  const maintained = [...custom.values()];

  /** An index that costs nothing until a lookup needs it. */
  function onDemand(valuesOf: (object: T) => string[]): Multimap<T>["get"] {
    let index: Multimap<T> | undefined;
    return (value) => {
      if (!index) maintained.push((index = createMultimap(valuesOf, objects.values())));
      return index.get(value);
    };
  }
  const inNamespace = onDemand(({ metadata }) => [metadata.namespace ?? ""]);
  const withLabel = onDemand(({ metadata }) => labelTerms(metadata.labels));
  const count = (groups: ReadonlySet<T>[]): number => groups.reduce((sum, group) => sum + group.size, 0);

  return {
    get objects() {
      return objects;
    },
    adopt(all) {
      objects = all;
      for (const index of maintained) for (const object of all.values()) index.add(object);
    },
    set(key, object) {
      const previous = objects.get(key);
      if (object) objects.set(key, object);
      else objects.delete(key);
      for (const index of maintained) {
        if (previous) index.remove(previous);
        if (object) index.add(object);
      }
    },
    list({ namespace, labelSelector }) {
      const requirements = parseSelector(labelSelector);
      const choices = requirements.flatMap(({ terms }) => (terms ? [terms.map(withLabel)] : []));
      if (namespace !== undefined) choices.push([inNamespace(namespace)]);
      const [narrowest] = choices.sort((a, b) => count(a) - count(b));
      const found: T[] = [];
      for (const group of narrowest ?? [objects.values()]) {
        for (const object of group) {
          if (namespace !== undefined && object.metadata.namespace !== namespace) continue;
          if (meetsAll(requirements, object.metadata.labels)) found.push(object);
        }
      }
      return found;
    },
    byIndex(name, value) {
      const index = custom.get(name);
      if (!index) throw new KubewireError(`the informer has no index named ${JSON.stringify(name)}`);
      return [...index.get(value)];
    },
    addIndex(valuesOf) {
      if (typeof valuesOf !== "function") throw new KubewireError(`an index is a function, got ${typeName(valuesOf)}`);
      const index = checkedIndex(valuesOf.name || "function", valuesOf, objects.values());
      maintained.push(index);
      return (value) => [...index.get(value)];
    },
  };
}
