// Runs an informer's `transform`, and marks the result if it can no longer stand for the stored object.
import { clone, isRecord, KubewireError, type Fields } from "kubewire/runtime";
import { keyOf } from "../core/objects/names.js";
import type { StoredObject } from "../core/objects/object-types.js";
import { isPartial, markAsPartial } from "../core/objects/partial.js";

/** Whether `after` still has every value of `before`. It may have more keys, and more items at the end of a list. */
function keepsAll(before: unknown, after: unknown): boolean {
  if (typeof before !== "object" || before === null) return before === after;
  if (Array.isArray(before)) return Array.isArray(after) && before.every((item, at) => keepsAll(item, after[at]));
  if (!isRecord(after)) return false;
  for (const key in before) if (!keepsAll((before as Fields)[key], after[key])) return false;
  return true;
}

/** A copy of what a write must send back. The server keeps an object's `managedFields` if a write has none. */
function copyToCompare(object: StoredObject): StoredObject {
  const { managedFields: _kept, ...metadata } = object.metadata;
  return clone({ ...object, metadata });
}

export function applyTransform<T extends StoredObject, Kept extends StoredObject>(
  object: T,
  transform: (object: T) => Kept | void,
): Kept {
  const [key, { uid, resourceVersion }] = [keyOf(object), object.metadata];
  // The transform may edit the object itself.
  const before = isPartial(object) ? undefined : copyToCompare(object);
  const kept = transform(object) ?? (object as StoredObject as Kept);
  if (kept.metadata?.resourceVersion !== resourceVersion || kept.metadata.uid !== uid || keyOf(kept) !== key) {
    throw new KubewireError(`the transform must keep the name, namespace, uid and resourceVersion of ${key}`);
  }
  if (before && keepsAll(before, kept)) return kept;
  const marked = Object.isExtensible(kept) ? kept : { ...kept };
  markAsPartial(marked);
  return marked;
}
