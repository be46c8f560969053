// `managedFields` cannot record an empty keyed list, so the server keeps one that a later apply leaves out. The
// controller therefore remembers where it wrote such lists, and removes them itself.
import { isRecord, type Fields, type Key } from "kubewire/runtime";
import { requireVersion } from "../../client/apply/apply.js";
import { isHollow } from "../../client/apply/predict.js";
import type { JsonPatchOperation, StoredObject } from "../../core/objects/object-types.js";
import { pointerTo } from "../../core/objects/values.js";
import type { Memory } from "./turn.js";

/** A path without its list indexes, which shift as items come and go. */
const nameOf = (path: Key[]): string => pointerTo(path.filter((key) => typeof key === "string"));

function hasEmptyList(value: unknown): value is Fields | unknown[] {
  if (Array.isArray(value)) return value.length === 0 || value.some(hasEmptyList);
  return isRecord(value) && Object.values(value).some(hasEmptyList);
}

/** The places in a value that hold nothing but empty lists. */
function hollowNames(value: unknown, path: Key[] = []): string[] {
  if (!hasEmptyList(value)) return [];
  const inside = Array.isArray(value)
    ? value.flatMap((item) => hollowNames(item, path))
    : Object.keys(value).flatMap((key) => hollowNames(value[key], [...path, key]));
  return isHollow(value) ? [nameOf(path), ...inside] : inside;
}

/** Where the empty lists were in the last write to `target`; undefined if this process has not written to it. */
export const lastEmptyLists = (memory: Memory, target: string): string[] | undefined => memory.emptyLists?.get(target);

export function rememberEmptyLists(memory: Memory, target: string, written: unknown): void {
  (memory.emptyLists ??= new Map()).set(target, hollowNames(written));
}

/** Those of the paths that are among the remembered ones. */
export const amongRemembered = (paths: Key[][], remembered: string[]): Key[][] =>
  paths.filter((path) => remembered.includes(nameOf(path)));

/** A JSON Patch that removes these paths from this version of the object. */
export const removing = (object: StoredObject, paths: Key[][]): JsonPatchOperation[] => [
  requireVersion(object.metadata.resourceVersion),
  ...paths.map((path) => ({ op: "remove", path: pointerTo(path) }) as const),
];
