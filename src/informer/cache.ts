// Turns what the server says into changes of the store, and tells which changes those were.
import { KubewireError } from "kubewire/runtime";
import { keyOf } from "../core/objects/names.js";
import type { StoredObject } from "../core/objects/object-types.js";
import type { Change } from "./listeners.js";
import { frozenLike } from "./share.js";
import type { Store } from "./store.js";

type Identity = Pick<StoredObject["metadata"], "uid" | "resourceVersion">;

const isSameVersion = (object: StoredObject | undefined, { uid, resourceVersion }: Identity): boolean =>
  object?.metadata?.resourceVersion === resourceVersion && object?.metadata?.uid === uid;

/** The object as it is cached. An unchanged one is not held twice during a relist. `neighbour` is often a replica. */
export function prepare<T extends StoredObject, Kept extends StoredObject>(
  object: T,
  cached: Kept | undefined,
  neighbour: Kept | undefined,
  transform: ((object: T) => Kept | void) | undefined,
): Kept {
  const { uid, resourceVersion } = object.metadata;
  if (cached && resourceVersion && isSameVersion(cached, object.metadata)) return cached;
  let kept = object as StoredObject as Kept;
  if (transform) {
    const key = keyOf(object);
    kept = transform(object) ?? kept;
    if (!isSameVersion(kept, { uid, resourceVersion }) || keyOf(kept) !== key) {
      throw new KubewireError(`the transform must keep the name, namespace, uid and resourceVersion of ${key}`);
    }
  }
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
