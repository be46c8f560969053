// Equality and order of CEL's values.
import { Optional } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { charge } from "./budget.js";
import { Duration, noOverload, Opaque, Timestamp, typeNameOf, type List } from "./values.js";

/** The value of an int, a uint or a double. */
export function numberOf(value: unknown): bigint | number | undefined {
  if (typeof value === "bigint" || typeof value === "number") return value;
  return value instanceof UnsignedInt ? value.value : undefined;
}

/** NaN if either is. Go rounds an integer to a double before it compares the two. */
function compareNumbers(left: bigint | number, right: bigint | number): number {
  if (typeof left !== typeof right) return compareNumbers(Number(left), Number(right));
  return left < right ? -1 : left > right ? 1 : left === right ? 0 : NaN;
}

/** By code point. JavaScript's `<` compares UTF-16 units, which puts U+10000 before U+FFFF. */
function compareStrings(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  charge(at / 10);
  return Math.sign((left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1));
}

function compareBytes(left: Uint8Array, right: Uint8Array): number {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  charge(at / 10);
  return Math.sign((left[at] ?? -1) - (right[at] ?? -1));
}

/** -1, 0 or 1; or NaN if either is NaN. Throws if the two have no order. */
export function compare(left: unknown, right: unknown): number {
  const [leftNumber, rightNumber] = [numberOf(left), numberOf(right)];
  if (leftNumber !== undefined && rightNumber !== undefined) return compareNumbers(leftNumber, rightNumber);
  if (typeNameOf(left) === typeNameOf(right)) {
    if (typeof left === "string") return compareStrings(left, right as string);
    if (typeof left === "boolean") return Number(left) - Number(right);
    if (left instanceof Uint8Array) return compareBytes(left, right as Uint8Array);
    if (left instanceof Duration || left instanceof Timestamp)
      return compareNumbers(left.nanos, (right as Duration).nanos);
  }
  return noOverload("compare", left, right);
}

/** The value under a key, or undefined. Numbers of different types are one key if they are equal. */
export function lookUp(map: Map<unknown, unknown>, key: unknown): unknown {
  if (typeof key === "string" || map.has(key)) return map.get(key);
  for (const [each, value] of map) if (areEqual(each, key)) return value;
  return undefined;
}

function areEqualLists(left: List, right: unknown[]): boolean {
  if (left.length !== right.length) return false;
  const { identityOf } = left;
  if (!identityOf) return left.every((item, index) => areEqual(item, right[index]));
  const byIdentity = new Map(left.map((item) => [identityOf(item), item]));
  return right.every((item) => areEqual(byIdentity.get(identityOf(item)), item));
}

function areEqualMaps(left: Map<unknown, unknown>, right: Map<unknown, unknown>): boolean {
  if (left.size !== right.size) return false;
  for (const [key, value] of left)
    if (value === undefined ? !right.has(key) || right.get(key) !== undefined : !areEqual(value, lookUp(right, key)))
      return false;
  return true;
}

/** CEL's `==`. Values of different types are unequal, unless both are numbers. */
export function areEqual(left: unknown, right: unknown): boolean {
  charge(0.1);
  if (left === right) return true;
  if (typeof left === "string" || left === undefined || right === undefined) return false;
  const [leftNumber, rightNumber] = [numberOf(left), numberOf(right)];
  if (leftNumber !== undefined && rightNumber !== undefined) return compareNumbers(leftNumber, rightNumber) === 0;
  if (typeNameOf(left) !== typeNameOf(right)) return false;
  if (Array.isArray(left)) return areEqualLists(left, right as unknown[]);
  if (left instanceof Map) return areEqualMaps(left, right as typeof left);
  if (left instanceof Optional) return areEqual(left.orValue(undefined), (right as Optional).orValue(undefined));
  if (left instanceof Opaque) return left.identity === (right as Opaque).identity;
  return compare(left, right) === 0;
}
