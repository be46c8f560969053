// Turns what the server says into changes of the store, and returns those changes.
import type { StoredObject } from "../core/objects/object-types.js";
import type { Change } from "./listeners.js";
import { frozenLike } from "./share.js";
import type { Store } from "./store.js";
import { applyTransform } from "./transform.js";

/**
 * The object as it is cached: transformed and frozen. An unchanged object is not held twice during a relist. A new one
 * shares its equal parts with `neighbour`, the object before it in the list, which is often a replica.
 */
export function prepare<T extends StoredObject, Kept extends StoredObject>(
  object: T,
  cached: Kept | undefined,
  neighbour: Kept | undefined,
  transform: ((object: T) => Kept | void) | undefined,
): Kept {
  const { uid, resourceVersion } = object.metadata;
  if (resourceVersion && cached?.metadata.resourceVersion === resourceVersion && cached.metadata.uid === uid)
    return cached;
  const kept = transform ? applyTransform(object, transform) : (object as StoredObject as Kept);
  return frozenLike(kept, cached ?? neighbour);
}

export function put<T extends StoredObject>(store: Store<T>, key: string, object: T): Change<T>[] {
  const previous = store.objects.get(key);
  if (previous === object) return [];
  store.set(key, object);
  if (!previous) return [{ type: "add", object }];
  if (previous.metadata.uid === object.metadata.uid) return [{ type: "update", object, previous }];
  // Another object has taken the name.
  return [
    { type: "delete", object: previous, wasMissed: true },
    { type: "add", object },
  ];
}

/** Without the object's final state, the deletion was missed. */
export function remove<T extends StoredObject>(store: Store<T>, key: string, final?: T): Change<T>[] {
  const previous = store.objects.get(key);
  if (!previous) return [];
  store.set(key, undefined);
  return [{ type: "delete", object: final ?? previous, wasMissed: !final }];
}

/** A list that is still arriving. It is compared with the store as it comes, so that little is left to do at its end. */
export interface Snapshot<T> {
  /** Without an object, it was deleted meanwhile. */
  note(key: string, object: T | undefined): void;
  commit(): Change<T>[];
}

export function createSnapshot<T extends StoredObject>(store: Store<T>): Snapshot<T> {
  /** The cached objects whose keys are still taken. */
  const seen = new Set<T>();
  const changed = new Map<string, T>();
  return {
    note(key, object) {
      const cached = store.objects.get(key);
      if (cached) seen[object ? "add" : "delete"](cached);
      if (object && object !== cached) changed.set(key, object);
      else changed.delete(key);
    },
    commit() {
      if (store.objects.size === 0) {
        store.adopt(changed);
        return [...changed.values()].map((object) => ({ type: "add", object }));
      }
      const changes: Change<T>[] = [];
      if (seen.size < store.objects.size)
        store.objects.forEach((cached, key) => seen.has(cached) || changes.push(...remove(store, key)));
      changed.forEach((object, key) => {
        for (const change of put(store, key, object)) changes.push(change);
      });
      return changes;
    },
  };
}
