import { EncodeError } from "./errors.js";

export type Fields = Record<string, unknown>;

/** Names a value's type. Strings are never quoted, since they may be secrets. */
export function typeName(value: unknown): string {
  return typeof value === "number" ? `${value}` : Object.prototype.toString.call(value).slice(8, -1).toLowerCase();
}

/** Cheaper than `isRecord` on objects of many shapes. A Map or a Date passes, so check one that shows no keys. */
export const mayBeRecord = (value: unknown): value is Fields =>
  typeof value === "object" && !Array.isArray(value) && !ArrayBuffer.isView(value);

/** False for an array, a Map, a Date and the like; true for an object from another realm or a data class. */
export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && (value.constructor === Object || typeName(value) === "object");
}

export function refuse(expected: string, value: unknown): never {
  throw new EncodeError(`expected ${expected}, got ${typeName(value)}`);
}

/** Assignment would run the `__proto__` setter instead of adding that key. */
export function setOwn(object: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}
