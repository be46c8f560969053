// The shape of a schema is what decides which data the server keeps: its fields and their types, without their limits.
import type { Fields } from "kubewire/runtime";
import type { Schema } from "./schema.js";

const shapeKeywords = [
  "type",
  "nullable",
  "x-kubernetes-int-or-string",
  "x-kubernetes-preserve-unknown-fields",
  "x-kubernetes-embedded-resource",
] as const;

const valuesOf = ({ items, additionalProperties }: Schema): Schema | undefined =>
  items ?? (additionalProperties === true ? {} : additionalProperties || undefined);

/** The schema of an object's field, if it has one. */
export const fieldOf = ({ properties = {} }: Schema, key: string): Schema | undefined =>
  Object.hasOwn(properties, key) ? properties[key] : undefined;

/** The path of the first value that two schemas do not store alike, below `path`; undefined if there is none. */
export function shapeDifference(one: Schema | undefined, other: Schema | undefined, path: string): string | undefined {
  if (!one || !other) return one === other ? undefined : path;
  if (shapeKeywords.some((keyword) => (one[keyword] ?? false) !== (other[keyword] ?? false))) return path;
  for (const key of Object.keys({ ...one.properties, ...other.properties })) {
    const difference = shapeDifference(fieldOf(one, key), fieldOf(other, key), path ? `${path}.${key}` : key);
    if (difference) return difference;
  }
  return shapeDifference(valuesOf(one), valuesOf(other), `${path}[]`);
}

/**
 * An object's fields beside `spec`, such as `status`, that have one shape in two versions and so need no converter.
 * Where a version's schema is not known, only `status` is taken to be such a field.
 */
export function sharedFields(object: Fields, from: Schema | undefined, to: Schema | undefined): Fields {
  const isShared = (key: string): boolean =>
    from && to ? !shapeDifference(fieldOf(from, key), fieldOf(to, key), key) : key === "status";
  return Object.fromEntries(
    Object.entries(object).filter(([key]) => !/^(apiVersion|kind|metadata|spec|\$.*)$/.test(key) && isShared(key)),
  );
}
