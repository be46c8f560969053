import { isRecord, type Fields, type Key } from "kubewire/runtime";
import { own } from "../objects/values.js";
import { InputError, type Position } from "./errors.js";
import { Place } from "./place.js";

/** The fields of `metadata` that name an object. */
export type NameField = "name" | "namespace";

/** One object from the user's input. */
export interface Manifest {
  value: unknown;
  /** Finds the file and line of a path in the object. The first call reads the document again, so it takes time. */
  locate(keys: Key[]): Position;
  /** What a kustomization replaces before the server sees the object. */
  rewritten?: NameField[];
}

/** The fields of a value that may be anything. What is not a mapping has none. */
export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

/** The value at a path, or undefined if the path leads nowhere. */
export function valueAt(value: unknown, keys: Key[]): unknown {
  for (const key of keys) value = typeof value === "object" && value ? own(value, key) : undefined;
  return value;
}

/** Reads a manifest with type checks, which throw an `InputError`. */
export const placeOf = ({ value, locate }: Manifest): Place =>
  new Place(value, (keys, problem) => {
    throw new InputError("invalid", locate(keys), problem, keys);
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
