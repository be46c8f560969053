// From changes in the caches to the keys that need a reconcile.
import { KubewireError } from "kubewire/runtime";
import { joinKey, keyOf, splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Source } from "../informers.js";
import type { Logger } from "../logger.js";
import type { Definition, Trigger } from "./definition.js";
import type { OwnWrites } from "./own-writes.js";
import type { Filter, Target } from "./types.js";

type Generational = { metadata: { generation?: number | undefined } };

/** A filter that drops updates to the status and the metadata alone. A kind without generations always passes. */
export const generationChanged = (
  { metadata: { generation } }: Generational,
  previous: Generational | undefined,
): boolean => generation === undefined || generation !== previous?.metadata.generation;

/** Undefined for an object in a namespace that the controller does not watch. */
export function keyFor({ kind, namespace: watched }: Source, target: Target): string | undefined {
  const { name, namespace } = typeof target === "string" ? splitKey(target) : (target?.metadata ?? {});
  // Two spellings of one key would be reconciled at the same time.
  if (!name || Boolean(namespace) !== (kind.scope === "Namespaced")) {
    const form = kind.scope === "Namespaced" ? "namespace/name" : "its name alone";
    throw new KubewireError(
      `the key of a ${kind.kind} is ${form}, got ${JSON.stringify(joinKey(name ?? "", namespace))}`,
    );
  }
  return (watched ?? namespace) === namespace ? joinKey(name, namespace) : undefined;
}

/** Adds the handlers, which first see what is cached. Gives a function that removes them. */
export function watchTriggers(
  { primary, filter, owns, watches }: Definition,
  ownWrites: OwnWrites,
  add: (key: string) => void,
  log: Logger,
): () => void {
  /** A reconcile too many is harmless, and one too few is not. */
  function passes(test: Filter<StoredObject> | undefined, object: StoredObject, previous?: StoredObject): boolean {
    try {
      return !test || test(object, previous);
    } catch (error) {
      log.error("a filter failed", { kind: object.kind, key: keyOf(object), error });
      return true;
    }
  }

  function onOwnKind(object: StoredObject, previous?: StoredObject): void {
    ownWrites.sift(object, previous, () => {
      // A filter that hid a deletion would leave the finalizer on for good.
      if (object.metadata.deletionTimestamp || passes(filter, object, previous)) add(keyOf(object));
    });
  }

  const follow = ({ source, filter, keys }: Trigger): (() => void) =>
    source.informer.on("change", (object, previous) => {
      if (!passes(filter, object, previous)) return;
      for (const target of [keys(object, previous), previous && keys(previous, object)].flat()) {
        const key = target === undefined ? undefined : keyFor(primary, target);
        // The handlers below decide for the object itself, and know our own writes.
        if (key && !(source === primary && key === keyOf(object))) add(key);
      }
    });

  const removers = [
    primary.informer.on("add", onOwnKind),
    primary.informer.on("update", onOwnKind),
    primary.informer.on("delete", (object) => ownWrites.sift(object, undefined, () => add(keyOf(object)))),
    ...[...owns, ...watches].map(follow),
  ];
  return () => removers.forEach((remove) => remove());
}
