// Lists, sets, maps and optionals: Kubernetes' list library, and the extensions of cel-go that it switches on.
import { Optional } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { charge, readList } from "./budget.js";
import { compare, lookUp, numberOf } from "./compare.js";
import { add, includes } from "./operators.js";
import { unixSecondsOf } from "./time.js";
import { Duration, emptyInObject, fail, Timestamp, typeNameOf, type Library } from "./values.js";

type Pair = [unknown, unknown];

const includesAll = (items: unknown[], values: unknown[]): boolean => values.every((value) => includes(items, value));

/** Kubernetes' list functions skip a pair of items of different types, if each type has an order. */
function compareItems(left: unknown, right: unknown): number {
  const areNumbers = numberOf(left) !== undefined && numberOf(right) !== undefined;
  if (areNumbers || typeNameOf(left) === typeNameOf(right)) return compare(left, right);
  for (const item of [left, right]) compare(item, item);
  return NaN;
}

const extreme =
  (sign: number) =>
  (items: unknown[]): unknown =>
    readList(items).length > 0
      ? items.reduce((best, item) => (compareItems(item, best) === sign ? item : best))
      : fail("the list is empty");

const zeros: Record<string, unknown> = { double: 0, uint: new UnsignedInt(0n), duration: new Duration(0n) };

/** An empty list does not show the type of its items, so the translator passes the type that the checker found. */
const sum = (items: unknown[], typeName: string): unknown =>
  readList(items).length > 0 ? items.reduce(add) : (zeros[typeName] ?? 0n);

const flatten = (items: unknown[], depth: bigint): unknown[] =>
  depth
    ? readList(items).flatMap((item) => (Array.isArray(item) ? flatten(item, depth - 1n) : [item]))
    : readList(items);

function distinct(items: unknown[]): unknown[] {
  const seen: unknown[] = [];
  for (const item of readList(items)) if (!includes(seen, item)) seen.push(item);
  return seen;
}

/** The values of the optionals that have one. */
const unwrap = (optionals: Optional[]): unknown[] =>
  readList(optionals).flatMap((each) => (each.hasValue() ? [each.value()] : []));

/** A later entry replaces an earlier one with its key. An optional entry without a value removes it. */
function mapOf(entries: [key: unknown, value: unknown, isOptional?: true][]): Map<unknown, unknown> {
  const map = new Map<unknown, unknown>();
  for (const [key, value, isOptional] of entries) {
    if (!isOptional) map.set(key, value);
    else if ((value as Optional).hasValue()) map.set(key, (value as Optional).value());
    else map.delete(key);
  }
  return map;
}

function merge(maps: Map<unknown, unknown>[]): Map<unknown, unknown> {
  const merged = new Map<unknown, unknown>();
  for (const [key, value] of readList(maps.flatMap((map) => [...map]))) {
    // Only a uint is an object, which a Map does not find by its value.
    if (typeof key === "object" ? lookUp(merged, key) !== undefined : merged.has(key)) fail("a map has a repeated key");
    merged.set(key, value);
  }
  return merged;
}

function isZero(value: unknown): boolean {
  if (value instanceof Duration) return value.nanos === 0n;
  // Go's zero time is the start of the year 1.
  if (value instanceof Timestamp)
    return unixSecondsOf(value) === -62_135_596_800n && value.nanos % 1_000_000_000n === 0n;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length === 0 && !emptyInObject.has(value);
  if (value instanceof Map) return value.size === 0 && !emptyInObject.has(value);
  return Number(numberOf(value)) === 0 || value === "" || value === false || value === null;
}

/** The functions of lists, sets and optionals. */
export const collections: Library = {
  isSorted: (items) => !readList(items).some((item, index) => index > 0 && compareItems(items[index - 1], item) > 0),
  min: extreme(-1),
  max: extreme(1),
  sum,
  slice: (items: unknown[], start: bigint, end: bigint) =>
    start >= 0 && start <= end && end <= items.length
      ? readList(items.slice(Number(start), Number(end)))
      : fail("the slice is out of range"),
  flatten: (items, depth = 1n) => (depth < 0 ? fail("the depth is negative") : flatten(items, depth)),
  distinct,
  reverse: (items) => readList(items).toReversed(),
  sort: (items) => readList(items).toSorted(compare),
  first: (items) => Optional.of(items[0]),
  last: (items) => Optional.of(items.at(-1)),
  "lists.range"(count: bigint) {
    charge(Math.max(0, Number(count)));
    return Array.from({ length: Number(count) }, (_, index) => BigInt(index));
  },
  "sets.contains": includesAll,
  "sets.equivalent": (left, right) => includesAll(left, right) && includesAll(right, left),
  "sets.intersects": (left: unknown[], right) => left.some((item) => includes(right, item)),
  "optional.of": (value) => Optional.of(value),
  "optional.none": () => Optional.none(),
  "optional.ofNonZeroValue": (value) => Optional.of(isZero(value) ? undefined : value),
  "optional.unwrap": unwrap,
  unwrapOpt: unwrap,
  hasValue: (optional: Optional) => optional.hasValue(),
  value: (optional: Optional) => optional.value(),

  // These stand for syntax, and no rule can name them.
  "@map": mapOf,
  "@merged": merge,
  "@entries": (holder) =>
    readList(holder instanceof Map ? [...holder] : holder.map((item: unknown, index: number) => [BigInt(index), item])),
  "@sorted": (pairs: Pair[]) => pairs.sort(([left], [right]) => compare(left, right)).map(([, item]) => item),
  "@optional": (value) => (value instanceof Optional ? value : Optional.of(value)),
};
