import { KubewireError } from "./errors.js";
import { defineLazyFields, unparsedFields } from "./lazy-fields.js";
import { maxDepth, tooDeep } from "./limits.js";
import { isRecord, setOwn, type Fields } from "./objects.js";

function copy(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > maxDepth) throw new KubewireError(`cannot clone a value ${tooDeep}`);
  if (Array.isArray(value)) {
    const items = value.slice();
    for (let index = 0; index < items.length; index++) {
      if (typeof items[index] === "object") items[index] = copy(items[index], depth + 1);
    }
    return items;
  }
  if (!isRecord(value)) return structuredClone(value);
  const result: Fields = {};
  for (const key in value) {
    const text = key === "fieldsV1" && unparsedFields(value);
    if (text) defineLazyFields(result, text);
    else setOwn(result, key, copy(value[key], depth + 1));
  }
  return result;
}

/** A deep copy that shares nothing changeable with the original. */
export function clone<T>(value: T): T {
  return copy(value, 1) as T;
}
