import { isRecord } from "../runtime/objects.js";

/** A copy in which keys are sorted at every depth, so that equal values have equal JSON. */
export function withSortedKeys<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withSortedKeys) as T;
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])])) as T;
}
