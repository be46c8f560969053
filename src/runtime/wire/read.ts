import { isBound, isLarge, keepExact } from "../exact.js";
import { setOwn } from "../records.js";
import { toBase64 } from "../text.js";
import { advance, bytes, enter, fail, high, leave, position, span, tag, valueEnd, varint, view } from "./cursor.js";
import { noteNonZero } from "./non-zero.js";
import { stringAt } from "./strings.js";

/** Reads the field under the tag `expected`, or gives Go's zero if another field is next. */
export type Read<T> = (expected: number) => T;

/** `holder` and `key` say where the value goes, since its exact digits may have to be kept there. */
export type ReadExact<T> = (expected: number, holder?: object, key?: string) => T;

/** Reads a string. Like each reader here, it gives zero if the next field does not have the tag `expected`. */
export function readString(expected: number): string {
  if (tag !== expected) return "";
  const end = span();
  const text = end === position ? "" : stringAt(bytes, view, position, end);
  advance(end);
  return text;
}

/** Reads bytes as base64. */
export function readBytes(expected: number): string {
  if (tag !== expected) return "";
  const end = span();
  const text = toBase64(bytes, position, end);
  if (!text) noteNonZero();
  advance(end);
  return text;
}

/** Reads a signed 32-bit integer. */
export function readInt32(expected: number): number {
  if (tag !== expected) return 0;
  const value = varint();
  advance(position);
  return value;
}

/** Reads a boolean. */
export function readBoolean(expected: number): boolean {
  if (tag !== expected) return false;
  const value = (varint() | high) !== 0;
  advance(position);
  return value;
}

export const joinHalves = (low: number): bigint => (BigInt(high) << 32n) | BigInt(low >>> 0);

/** Reads a signed 64-bit integer as the nearest number. Past 2^53, `holder` keeps its digits under `key`. */
export function readInt64(expected: number, holder?: object, key?: string): number {
  if (tag !== expected) return 0;
  const low = varint();
  const value = high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
  if (holder && !Number.isSafeInteger(value)) keepExact(holder, key!, `${joinHalves(low)}`);
  advance(position);
  return value;
}

/**
 * Reads a double. JSON cannot show NaN or an infinity, so those are refused.
 * Go's JSON prints a double below 1e21 as an integer, so past 2^53 `holder` keeps those digits, as it does from JSON.
 */
export function readDouble(expected: number, holder?: object, key?: string): number {
  if (tag !== expected) return 0;
  const end = valueEnd(1);
  const value = view.getFloat64(end - 8, true);
  if (!Number.isFinite(value)) fail("a number that JSON cannot show");
  if (holder && isLarge(value) && Math.abs(value) < 1e21 && !isBound(key!)) keepExact(holder, key!, `${value}`);
  advance(end);
  return value;
}

/** Reads the run of fields under the current tag. */
export function readList<T>(read: Read<T>): T[];
export function readList<T>(read: ReadExact<T>, holder: object, key: string): T[];
export function readList<T>(read: ReadExact<T>, holder?: object, key?: string): T[] {
  const expected = tag;
  const first = read(expected, holder, key);
  if (tag !== expected) return [first];
  const second = read(expected, holder, key);
  if (tag !== expected) return [first, second];
  const items = [first, second];
  while (tag === expected) items.push(read(expected, holder, key));
  // Growing leaves spare room, which a copy sheds.
  return items.slice();
}

/** Reads the run of map entries under the current tag. */
export function readMap<T>(read: Read<T>): Record<string, T> {
  const expected = tag;
  const map: Record<string, T> = {};
  while (tag === expected) {
    enter(expected, "ss");
    setOwn(map, readString(10), read(18));
    leave();
  }
  return map;
}
