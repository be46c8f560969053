import { EncodeError, maxDepth } from "../errors.js";
import { exactEntries, isBigint, originalsOf, withDigits, type Originals } from "../exact.js";
import { checkPlain, exactInteger, isOurKey, refuse, type Fields } from "../records.js";
import { binaryOf, decodeGoString, fromBase64 } from "../text.js";
import { begin, end, putBinary, putDouble, putString, putVarint } from "./output.js";

/**
 * Writes a value as the field with that number, or Go's zero for `null` and `undefined`. Returns how many of the parent's keys that
 * accounts for, so that the parent can tell that it has no others. `kept` holds the value's exact digits, if any.
 */
export type Write = (field: number, value: unknown, kept?: string[]) => number;

/** Per open message, the original bytes of its strings that are not UTF-8. Set only once an object has shown `$raw`. */
let restoring: { object: object; originals: Originals }[] | undefined;

const asRead = (raw: string): string => decodeGoString(fromBase64(raw));

/** Thrown to start the encoding again. */
const hasRawStrings = {};

/** Looking for `$raw` in every message would slow all encoding. So `write` runs without that, and again if it meets one. */
export function withRawStrings<T>(write: () => T, list?: typeof restoring): T {
  const outer = restoring;
  try {
    restoring = list;
    return write();
  } catch (error) {
    if (error !== hasRawStrings) throw error;
    return withRawStrings(write, []);
  } finally {
    restoring = outer;
  }
}

/** The base64 that a message keeps under one of our keys. */
export const rawList = (kept: unknown): string[] => (Array.isArray(kept) ? kept : []);

/** How many of the parent's keys a value accounts for. */
export const counted = (value: unknown): number => (value === undefined ? 0 : 1);

/** Writes a string, or the original bytes of one that was not UTF-8. */
export function writeString(field: number, value: unknown): number {
  const raw = restoring?.at(-1)?.originals.take(value);
  if (raw) writeBytes(field, raw);
  else putString(field, typeof value === "string" ? value : value == null ? "" : refuse("a string", value));
  return counted(value);
}

/** Writes a boolean. */
export function writeBoolean(field: number, value: unknown): number {
  putVarint(field, value === true ? 1 : value === false || value == null ? 0 : refuse("a boolean", value), 0);
  return counted(value);
}

/** Writes a signed 32-bit integer. */
export function writeInt32(field: number, value: unknown): number {
  const integer = value ?? 0;
  if (typeof integer !== "number" || (integer | 0) !== integer) refuse("a 32-bit integer", value);
  putVarint(field, integer, integer >> 31);
  return counted(value);
}

export function putBigInt(field: number, value: bigint): void {
  if (BigInt.asIntN(64, value) !== value) throw new EncodeError("out of the 64-bit range");
  putVarint(field, Number(value & 0xffffffffn) | 0, Number(value >> 32n));
}

/** Writes a signed 64-bit integer. Past 2^53 it needs its digits in `kept`. */
export function writeInt64(field: number, value: unknown, kept?: string[]): number {
  const integer = (value ?? 0) as number;
  if (Number.isSafeInteger(integer)) putVarint(field, integer | 0, Math.floor(integer / 2 ** 32));
  else {
    const exact = kept && withDigits(value, kept);
    putBigInt(field, isBigint(exact) ? exact : refuse(exactInteger, value));
  }
  return counted(value);
}

/** Writes a finite number as a double. */
export function writeDouble(field: number, value: unknown): number {
  putDouble(field, Number.isFinite(value ?? 0) ? ((value ?? 0) as number) : refuse("a finite number", value));
  return counted(value);
}

/** As strict as Go: padded, in the standard alphabet, with line breaks ignored. */
function putBase64(value: unknown): void {
  const binary = binaryOf(value);
  const size = Math.ceil(binary.length / 3) * 4;
  if ((value as string).length !== size && (value as string).replace(/[\r\n]/g, "").length !== size)
    refuse("padded base64", value);
  putBinary(binary);
}

/** Go writes no nil bytes, even as a map's value. */
export function writeBytes(field: number, value: unknown): number {
  if (value != null) {
    begin(field);
    putBase64(value);
    end();
  }
  return counted(value);
}

/** Writes a pointer: nothing for nil. */
export function writeOptional(field: number, value: unknown, write: Write, kept?: string[]): number {
  return value == null ? counted(value) : write(field, value, kept);
}

/** `nullable` is for items that JSON can show as `null`; any other would be silently turned into a zero. */
export function writeList(field: number, value: unknown, write: Write, nullable?: boolean, kept?: string[]): number {
  if (value == null) return counted(value);
  if (!Array.isArray(value)) refuse("an array", value);
  const exact = kept && (withDigits(value, kept) as unknown[]);
  for (let index = 0; index < value.length; index++) {
    const item: unknown = value[index];
    if (item === undefined || (item === null && !nullable)) refuse(`a value at index ${index}`, item);
    write(field, item, exact && [exact[index]].flat(maxDepth).filter(isBigint).map(String));
  }
  return 1;
}

/** The order of UTF-8 bytes, which is that of code points and not that of `<`. */
function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

function putEntry(field: number, key: string, item: unknown, write: Write, nullable?: boolean): void {
  if (item === undefined) return;
  if (item === null && !nullable) refuse("a value", item);
  begin(field);
  writeString(1, key);
  write(2, item);
  end();
}

/** Writes a map's entries in Go's order. `nullable` is for values that JSON can show as `null`. */
export function writeMap(field: number, value: unknown, write: Write, nullable?: boolean): number {
  if (value == null) return counted(value);
  checkPlain(value);
  let last: string | undefined;
  let isSorted = true;
  for (const key in value) {
    isSorted &&= (last === undefined || byCodePoint(last, key) < 0) && key[0] !== "$";
    last = key;
  }
  // Inside `for in`, the engine finds a value without looking up its key.
  if (isSorted) for (const key in value) putEntry(field, key, value[key], write, nullable);
  else {
    const map = value["$exact"] ? Object.fromEntries(exactEntries(value)) : value;
    for (const key of Object.keys(map).sort(byCodePoint)) putEntry(field, key, map[key], write, nullable);
  }
  return 1;
}

// Empty objects that stand in for `undefined` and `null`, since only `null` counts as a key of the parent.
const absent = {};
const nil = {};

/** Opens a message, and returns the object to take its fields from. */
export function open<T>(field: number, value: unknown): T {
  begin(field);
  const object = value ?? (value === null ? nil : absent);
  checkPlain(object);
  // An inlined message goes on with its parent's strings.
  restoring?.push(
    restoring.at(-1)?.object === object
      ? restoring.at(-1)!
      : { object, originals: originalsOf(rawList(object["$raw"]), asRead) },
  );
  return object as T;
}

/** A hash of an object's keys, with one bit for each. Testing a bit is quicker than looking up a key that is absent. */
export function keyBits(object: object): number {
  let bits = 0;
  for (const key in object) bits |= 1 << (key.length + key.charCodeAt(0));
  return bits;
}

/** Writes back what `leave` kept. */
function putUnknown(kept: unknown): number {
  if (kept !== undefined) putBase64(kept);
  return counted(kept);
}

function checkKeys(object: Fields, known: number): void {
  if (object["$raw"] && !restoring) throw hasRawStrings;
  known += putUnknown(object["$unknown"]);
  for (const key in object) if (!isOurKey(key) && object[key] !== undefined) known--;
  if (known) throw new EncodeError("unknown field", "unknown-field");
}

/**
 * Closes a message whose fields accounted for `known` of the object's keys; any other key is an error. An inlined
 * message, which has its own `unknownKey`, leaves that check to its parent and passes the count up.
 */
export function close(object: object, known: number, unknownKey?: string): number {
  if (unknownKey) known += putUnknown((object as Fields)[unknownKey]);
  else {
    let keys = 0;
    for (const _ in object) keys++;
    if (keys !== known) checkKeys(object as Fields, known);
    known = object === absent ? 0 : 1;
    restoring?.at(-1)!.originals.finish();
  }
  restoring?.pop();
  end();
  return known;
}

/** A kind inside another object may carry `apiVersion` and `kind`, for which protobuf has no place. */
export function checkTypeMeta(
  object: { apiVersion?: unknown; kind?: unknown },
  kind: string,
  apiVersion?: string,
): number {
  const check = (value: unknown, expected: unknown): number => {
    if (value != null && (typeof value !== "string" || (value && expected && value !== expected))) {
      throw new EncodeError(`expected ${expected ?? "a string"}, got ${JSON.stringify(value)}`);
    }
    return counted(value);
  };
  return check(object.kind, kind) + check(object.apiVersion, apiVersion);
}
