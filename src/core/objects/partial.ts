// An object that `select` or an informer's `transform` has cut down must never be written in place of the whole one.
// So it carries a mark. The mark is plain data, which survives every kind of copy, and JSON and YAML too.
import { isRecord, KubewireError, type Fields } from "kubewire/runtime";

/** The value of `$selected`. It is a sentence, so that a user's own key of that name is not taken for the mark. */
const mark = "some fields are left out";

export function markAsPartial(object: object): void {
  (object as Fields)["$selected"] = mark;
}

/** kubewire 0.2 marked with `undefined`, which an object that was stored as a structured clone still has. */
export const isPartial = (object: unknown): boolean =>
  isRecord(object) && Object.hasOwn(object, "$selected") && [mark, undefined].includes(object["$selected"] as string);

/** For a write that can erase nothing. */
export function withoutMark<T extends object>(object: T): T {
  if (!isPartial(object)) return object;
  const { $selected: _mark, ...rest } = object as Fields;
  return rest as T;
}

/** Refuses a marked object, or one from `metadataOnly`. */
export function refuseIfPartial(object: unknown): void {
  const hasOnlyMetadata = isRecord(object) && object["kind"] === "PartialObjectMetadata";
  if (!hasOnlyMetadata && !isPartial(object)) return;
  const cause = hasOnlyMetadata ? "only its metadata" : "only the fields that select or an informer's transform kept";
  throw new KubewireError(
    `the object has ${cause}, so writing it would erase the rest; use update, or patch just what changes`,
  );
}
