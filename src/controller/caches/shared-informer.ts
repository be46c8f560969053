// What `manager.informer` gives: the caches of all the watched namespaces as one.
import { KubewireError } from "kubewire/runtime";
import { joinKey, keyOf, splitKey } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import type { Follower } from "./follower.js";
import { followerOf } from "./source.js";
import type { SharedInformer } from "./types.js";

export function createSharedInformer(kind: ResourceWith, followers: Follower[]): SharedInformer<StoredObject> {
  const name = `the informer on ${kind.plural}`;
  const working = (): Follower[] => followers.filter(({ outage }) => !outage);

  function followerFor(namespace: string | undefined): Follower {
    // A single informer has its own defaults and refusals.
    const follower = followers.length === 1 ? followers[0] : followerOf({ followers }, namespace);
    if (!follower && !namespace) throw new KubewireError(`${name} spans several namespaces, so a lookup must name one`);
    if (!follower) throw new KubewireError(`${name} does not watch the namespace ${JSON.stringify(namespace)}`);
    if (follower.outage?.reason === "forbidden") {
      const cause = follower.outage.error;
      throw new KubewireError(`${name} has no rights in the namespace "${follower.namespace}"`, { cause });
    }
    return follower;
  }

  function get(objectName: string, namespace?: string): StoredObject | undefined {
    const follower = followerFor(namespace);
    const object = follower.informer.get(objectName, namespace);
    if (object && follower.outage)
      throw new KubewireError(`the server no longer serves ${kind.apiVersion} ${kind.kind}`);
    if (object || !follower.shards) return object;
    const key = joinKey(objectName, kind.scope === "Cluster" ? undefined : (namespace ?? follower.namespace));
    if (!follower.shards.isElsewhere(key)) return undefined;
    throw new KubewireError(`${key} is in none of this replica's shards; declare ${name} with allShards: true`);
  }

  return {
    get,
    getByKey: (key) => get(splitKey(key).name, splitKey(key).namespace),
    list(query = {}) {
      const asked = query.namespace === undefined ? followers : [followerFor(query.namespace)];
      return asked.flatMap(({ informer, outage }) => (outage ? [] : informer.list(query)));
    },
    addIndex(index) {
      const lookUps = followers.map(({ informer }) => informer.addIndex(index));
      return (value) => lookUps.flatMap((lookUp, at) => (followers[at]!.outage ? [] : lookUp(value)));
    },
    on(event, handler) {
      const call = handler as (object: StoredObject, detail?: unknown) => unknown;
      const removers = followers.map((follower) => {
        // An object that has moved to another replica leaves the cache, but it was not deleted.
        const unlessMoved: typeof call = (object, ...detail) =>
          follower.shards?.isElsewhere(keyOf(object)) ? undefined : call(object, ...detail);
        return follower.informer.on(event, (typeof handler === "function" ? unlessMoved : handler) as typeof handler);
      });
      return () => removers.forEach((remove) => remove());
    },
    get size() {
      return working().reduce((sum, { informer }) => sum + informer.size, 0);
    },
    get hasSynced() {
      return followers.every(({ informer }) => informer.hasSynced);
    },
    get isServed() {
      return followers.every(({ outage }) => outage?.reason !== "unserved");
    },
  };
}
