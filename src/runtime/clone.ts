import { KubewireError, maxDepth, tooDeep } from "./errors.js";
import { defineLazyFields, freezeUnparsedFields, unparsedFields } from "./lazy-fields.js";
import { isRecord, mayBeRecord, setOwn, type Fields } from "./records.js";
import type { JsonValue } from "./types.js";

function copy(value: object | null, depth: number, mayBeLazy?: boolean): unknown {
  if (depth > maxDepth) throw new KubewireError(`cannot clone a value ${tooDeep}`);
  if (Array.isArray(value)) {
    const items = value.slice();
    for (let index = 0; index < items.length; index++) {
      if (typeof items[index] === "object") items[index] = copy(items[index], depth + 1, mayBeLazy);
    }
    return items;
  }
  if (value === null) return value;
  if (!mayBeRecord(value)) return structuredClone(value);
  const text = mayBeLazy && unparsedFields(value);
  if (text) return copyLazyEntry(value, text, depth);
  let result: Fields | undefined;
  for (const key in value) {
    result ??= { ...value };
    const child = value[key];
    if (typeof child === "object") result[key] = copy(child, depth + 1, key === "managedFields");
  }
  return result ?? (isRecord(value) ? {} : structuredClone(value));
}

/** A spread would parse `fieldsV1`. Its own loop also keeps accessors from slowing the common one. */
function copyLazyEntry(entry: Fields, text: string, depth: number): Fields {
  const result: Fields = {};
  for (const key in entry) {
    if (key === "fieldsV1") defineLazyFields(result, text);
    else setOwn(result, key, typeof entry[key] === "object" ? copy(entry[key], depth + 1) : entry[key]);
  }
  return result;
}

/** `T` without `readonly`, at every depth. */
export type Writable<T> = JsonValue extends T
  ? T
  : T extends string | number | boolean | Uint8Array | Date | ((...args: never[]) => unknown)
    ? T
    : T extends readonly unknown[]
      ? Writable<T[number]>[]
      : { -readonly [Key in keyof T]: Writable<T[Key]> };

/** A deep copy that shares nothing changeable with the original. */
export function clone<T>(value: T): Writable<T> & T {
  return (typeof value === "object" ? copy(value, 1) : value) as Writable<T> & T;
}

/** Freezes a value at every depth. A `fieldsV1` that is still text stays so. */
export function deepFreeze(value: object | null, mayBeLazy?: boolean): void {
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (typeof value[index] === "object") deepFreeze(value[index], mayBeLazy);
    }
  } else if (value === null || ArrayBuffer.isView(value)) {
    // The language cannot freeze bytes, which a transform may have added.
    return;
  } else if (!(mayBeLazy && freezeUnparsedFields(value))) {
    for (const key in value) {
      const child = (value as Fields)[key];
      if (typeof child === "object") deepFreeze(child, key === "managedFields");
    }
  }
  Object.freeze(value);
}
