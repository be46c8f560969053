import type { StoredObject } from "../client/objects.js";
import { KubewireError } from "../runtime/errors.js";
import { typeName } from "../runtime/objects.js";
import { createMultimap, type Multimap } from "./multimap.js";
import { labelTerms, meetsAll, parseSelector, type LabelQuery } from "./selector.js";

/** The values under which an object is found. `undefined` stands for none. */
export type IndexFunction<T> = (object: T) => string | undefined | readonly (string | undefined)[];

export interface Query {
  namespace?: string;
  labelSelector?: LabelQuery;
}

export interface Store<T> {
  readonly objects: ReadonlyMap<string, T>;
  /** Without an object, removes the key. */
  set(key: string, object: T | undefined): void;
  list(query: Query): T[];
  byIndex(name: string, value: string): T[];
}

function checkedIndex<T>(name: string, index: IndexFunction<T>): Multimap<T> {
  return createMultimap((object) => {
    const values = [index(object)].flat().filter((value) => value != null);
    const wrong = values.find((value) => typeof value !== "string");
    if (wrong !== undefined) throw new KubewireError(`the index ${name} must give strings, got ${typeName(wrong)}`);
    return values;
  });
}

export function createStore<T extends StoredObject>(indexes: Record<string, IndexFunction<T>>): Store<T> {
  const objects = new Map<string, T>();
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
    objects,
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
  };
}
