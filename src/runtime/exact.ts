// An integer past 2^53 shows as the nearest number, and the object that holds it keeps its digits in a record:
// `{ id: 9007199254740992, $exact: { id: ["9007199254740993"] } }`. Code outside the runtime never sees that record.
// It walks with `exactEntries` or `toExact`, which give such integers as bigints, and builds with `fromExact`.
import { EncodeError, maxDepth, tooDeep } from "./errors.js";
import { isRecord, setOwn, type Fields } from "./records.js";

/** Per key, the digits in order of appearance, since the key may hold an array. */
type Digits = Record<string, string[]>;

interface Holder {
  $exact?: Digits;
}

export const isLarge = (value: unknown): value is number =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** Adds digits to an object that is being read. */
export function keepExact(holder: object, key: string, digits: string): number {
  const record = ((holder as Holder).$exact ??= {});
  if (Object.hasOwn(record, key)) record[key]!.push(digits);
  else setOwn(record, key, [digits]);
  return Number(digits);
}

/** A copy of the digits kept for a key, for `takeExact` to use up. */
export function exactDigits(holder: object, key: string): string[] | undefined {
  const kept = (holder as Holder).$exact?.[key];
  return Array.isArray(kept) ? kept.filter((digits) => /^-?\d+$/.test(digits)) : undefined;
}

/** The digits behind a number, unless the number has been changed since it was read. */
export function takeExact(kept: string[] | undefined, value: unknown): string | undefined {
  const index = kept?.findIndex((digits) => Number(digits) === value) ?? -1;
  return index < 0 ? undefined : kept!.splice(index, 1)[0];
}

/** Tells our key from a user's property of the same name, as a schema's `properties` could hold. */
export function isExactRecord(key: string, value: unknown): boolean {
  return key === "$exact" && Object.keys(value ?? 0).some((name) => exactDigits({ $exact: value }, name)?.length);
}

/** False where `exactEntries` would give just what `Object.entries` does. */
export const mayKeepDigits = (holder: object): boolean => "$exact" in holder;

/** Applies `change` to a value, or to everything in an array, at any depth. */
export const throughArrays = (value: unknown, change: (value: unknown) => unknown): unknown =>
  Array.isArray(value) ? value.map((item) => throughArrays(item, change)) : change(value);

/** One field of `exactEntries`. */
export function exactValue(holder: object, key: string): unknown {
  const [value, kept] = [(holder as Fields)[key], exactDigits(holder, key)];
  return kept ? throughArrays(value, (item) => (isLarge(item) && BigInt(takeExact(kept, item) ?? 0)) || item) : value;
}

/** An object's fields without our record, and with each large integer, in an array too, as a bigint. */
export const exactEntries = (holder: object): [string, unknown][] =>
  Object.keys(holder)
    .filter((key) => !isExactRecord(key, (holder as Fields)[key]))
    .map((key) => [key, exactValue(holder, key)]);

/** A deep copy in which every object holds its `exactEntries`. */
export function toExact(value: unknown, depth = 1): unknown {
  if (depth > maxDepth && typeof value === "object") throw new EncodeError(tooDeep);
  if (Array.isArray(value)) return value.map((item) => toExact(item, depth + 1));
  if (!isRecord(value)) return value;
  return Object.fromEntries(exactEntries(value).map(([key, child]) => [key, toExact(child, depth + 1)]));
}

/** The reverse of `toExact`, in place. A value that is itself a bigint, or an array of them, needs a `holder`. */
export function fromExact(value: unknown, holder: object = {}, key = ""): unknown {
  return throughArrays(value, (item) => {
    if (typeof item === "bigint") return keepExact(holder, key, `${item}`);
    if (isRecord(item)) for (const name of Object.keys(item)) setOwn(item, name, fromExact(item[name], item, name));
    return item;
  });
}

type NumberKey<T> = { [K in keyof T]-?: number extends T[K] ? K : never }[keyof T] & string;

/** An integer field's value, exact even past 2^53. */
export function getInt64<T extends object>(object: T, key: NumberKey<T>): bigint | undefined {
  return object[key] == null ? undefined : BigInt(exactValue(object, key) as number | bigint);
}

/** Sets an integer field so that both codecs write it exactly, even past 2^53. */
export function setInt64<T extends object>(object: T, key: NumberKey<T>, value: bigint): void {
  if (BigInt.asIntN(64, value) !== value)
    throw new EncodeError(`${value} does not fit 64 bits`, "invalid-value", [key]);
  // A spread copy shares its record with the original, so the record is replaced, not changed.
  const { [key]: _replaced, ...others } = (object as Holder).$exact ?? {};
  if (Object.keys(others).length > 0) (object as Holder).$exact = others;
  else delete (object as Holder).$exact;
  (object as Fields)[key] = Number.isSafeInteger(Number(value)) ? Number(value) : keepExact(object, key, `${value}`);
}
