import { EncodeError } from "./errors.js";

/** An object whose keys and values are not known. */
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

/** Throws an `EncodeError` that names what was expected, and the type of the value. */
export function refuse(expected: string, value: unknown): never {
  throw new EncodeError(`expected ${expected}, got ${typeName(value)}`);
}

/** Assignment would run the `__proto__` setter instead of adding that key. */
export function setOwn(object: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** Whether an object's prototype is that of an object literal. */
export const isPlain = (value: object): boolean => Object.getPrototypeOf(value) === Object.prototype;

/** An instance of a class may stand for an object if all its data is its own: JSON would drop a getter's. */
export function checkPlain(value: unknown): asserts value is Fields {
  if (value && isPlain(value)) return;
  if (!isRecord(value)) refuse("an object", value);
  for (let parent = value; (parent = Object.getPrototypeOf(parent)) && Object.getPrototypeOf(parent);) {
    for (const key of Object.getOwnPropertyNames(parent)) {
      if (typeof Object.getOwnPropertyDescriptor(parent, key)!.value !== "function")
        throw new EncodeError(`expected plain data, but ${key} is inherited`);
    }
  }
}

/** What an error says was expected in place of a large integer that has lost its digits. */
export const exactInteger = "an integer within 2^53, or one from setInt64";

/** In a message, a key under which we keep digits or bytes. */
export const isOurKey = (key: string): boolean => /^\$(exact|raw)/.test(key);

/** The keys that lead to some fields, which are `true`, or `"list"` for a list. Arrays on the way are passed through. */
export interface Paths {
  [key: string]: Paths | true | "list";
}
