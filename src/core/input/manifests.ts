import { formatPath, isRecord, KubewireError, type Key } from "kubewire/runtime";
import { Place } from "./place.js";

/** One object from the user's input. */
export interface Manifest {
  value: unknown;
  /** Names the file and line of a path in the object, such as `crds.yaml:12`. */
  locate(keys: Key[]): string;
}

export const placeOf = ({ value, locate }: Manifest): Place =>
  new Place(value, (keys, problem) => {
    throw new KubewireError(`${locate(keys)}: ${formatPath(keys) || "the document"}: ${problem}`);
  });

/** A List, as `kubectl get` prints, or a JSON array, stands for its items. */
export function unwrapLists(manifest: Manifest): Manifest[] {
  const { value, locate } = manifest;
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => unwrapLists({ value: item, locate: (keys) => locate([index, ...keys]) }));
  }
  if (!isRecord(value)) return [manifest];
  const { apiVersion, kind, items, metadata } = value;
  const hasName = isRecord(metadata) && (metadata["name"] || metadata["generateName"]);
  if (typeof kind !== "string" || !kind.endsWith("List") || hasName || !(Array.isArray(items) || items === null))
    return [manifest];
  // The API server leaves the type out of the items of a typed list.
  const typeMeta = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) };
  const typed = (items ?? []).map((item) => (isRecord(item) ? { ...typeMeta, ...item } : item));
  return unwrapLists({ value: typed, locate: (keys) => locate(["items", ...keys]) });
}
