import { EncodeError } from "./errors.js";
import type { Fields } from "./objects.js";

/**
 * An integer past 2^53 shows as the nearest number, and the object that holds it keeps its digits under
 * `$exact[key]`. That is a list, in order of appearance, because the key may hold an array.
 */
interface Holder {
  $exact?: Record<string, string[]>;
}

export function keepExact(holder: object, key: string, digits: string): number {
  const record = ((holder as Holder).$exact ??= {});
  if (Object.hasOwn(record, key)) record[key]!.push(digits);
  else (holder as Holder).$exact = { ...record, [key]: [digits] };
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

type NumberKey<T> = { [K in keyof T]-?: number extends T[K] ? K : never }[keyof T] & string;

/** An integer field's value, exact even past 2^53. */
export function getInt64<T extends object>(object: T, key: NumberKey<T>): bigint | undefined {
  const value = object[key] as number | null | undefined;
  return value == null ? undefined : BigInt(takeExact(exactDigits(object, key), value) ?? value);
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
