import { isRecord, refuse } from "../records.js";
import { enter, fail, leave, tag } from "../wire/cursor.js";
import { noteNonZero } from "../wire/non-zero.js";
import { begin, end } from "../wire/output.js";
import { readBoolean, readInt32, readInt64, readList, readMap, readString, type Read } from "../wire/read.js";
import {
  counted,
  writeBoolean,
  writeInt32,
  writeList,
  writeMap,
  writeOptional,
  writeString,
  type Write,
} from "../wire/write.js";

// Messages that JSON shows as one of their fields.

/** Reads an IntOrString as a number or a string. */
export function readIntOrString(expected: number): number | string {
  enter(expected, "vvs");
  const type = readInt64(8);
  if (type !== 0 && type !== 1) fail(`invalid IntOrString type ${type}`);
  const integer = readInt32(16);
  const text = readString(26);
  leave();
  return type ? text : integer;
}

/** Writes a 32-bit integer or a string as an IntOrString. */
export function writeIntOrString(field: number, value: unknown): number {
  const isText = typeof value === "string";
  if (!isText && value != null && typeof value !== "number") refuse("an integer or a string", value);
  begin(field);
  writeBoolean(1, isText);
  writeInt32(2, isText ? 0 : value);
  writeString(3, isText ? value : "");
  end();
  return counted(value);
}

/** A Go slice that protobuf wraps in a message, so that nil differs from empty. */
export function readWrappedList<T>(expected: number, read: Read<T>): T[] {
  if (tag === expected) noteNonZero();
  enter(expected, "r");
  const items = tag === 10 ? readList(read) : [];
  leave();
  return items;
}

/** Writes what `readWrappedList` reads. */
export function writeWrappedList(field: number, value: unknown, write: Write): number {
  begin(field);
  writeList(1, value, write);
  end();
  return counted(value);
}

/** Reads a list of strings that protobuf wraps in a message, such as `Verbs`. */
export const readStringList = (expected: number): string[] => readWrappedList(expected, readString);

/** Writes what `readStringList` reads. */
export const writeStringList = (field: number, value: unknown): number => writeWrappedList(field, value, writeString);

/** A Go map that protobuf wraps in a message, so that nil differs from empty. */
export function readWrappedMap<T>(expected: number, read: Read<T>): Record<string, T> {
  if (tag === expected) noteNonZero();
  enter(expected, "r");
  const entries = tag === 10 ? readMap(read) : {};
  leave();
  return entries;
}

/** Writes what `readWrappedMap` reads. */
export function writeWrappedMap(field: number, value: unknown, write: Write): number {
  begin(field);
  writeMap(1, value, write);
  end();
  return counted(value);
}

/** Reads a message that holds either one value or a list, as a schema's `items` does. */
export function readOneOrList<One, Item>(
  expected: number,
  readOne: Read<One>,
  readItem: Read<Item>,
): One | Item[] | null {
  enter(expected, "mr");
  const one = tag === 10 ? readOne(10) : null;
  const value = tag === 18 ? readList(readItem) : one;
  leave();
  return value;
}

/** Writes what `readOneOrList` reads. */
export function writeOneOrList(field: number, value: unknown, writeOne: Write, writeItem: Write): number {
  begin(field);
  if (Array.isArray(value)) writeList(2, value, writeItem);
  else writeOptional(1, value, writeOne);
  end();
  return counted(value);
}

/** Reads a message that holds a boolean or an object, as a schema's `additionalProperties` does. */
export function readBooleanOr<T>(expected: number, read: Read<T>): boolean | T {
  enter(expected, "vm");
  const allows = readBoolean(8);
  const value = tag === 18 ? read(18) : allows;
  leave();
  return value;
}

/** Writes what `readBooleanOr` reads. */
export function writeBooleanOr(field: number, value: unknown, write: Write): number {
  if (typeof value !== "boolean" && !isRecord(value)) refuse("a boolean or an object", value);
  begin(field);
  writeBoolean(1, value !== false);
  if (isRecord(value)) write(2, value);
  end();
  return 1;
}
