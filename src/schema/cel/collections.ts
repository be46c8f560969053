// Lists, sets, maps and optionals: Kubernetes' list library, and the extensions of cel-go that it switches on.
import { Optional } from "@marcbachmann/cel-js";
import { Duration } from "@marcbachmann/cel-js/evaluator";
import { charge } from "./budget.js";
import { areEqual, fail, type Library, type List } from "./values.js";

type Pair = [unknown, unknown];

/** The value, which must be a list, once reading it is paid for. */
export function listed<T>(items: T[]): T[] {
  if (!Array.isArray(items)) fail("expected a list");
  charge(items.length);
  return items;
}

export function compare(left: unknown, right: unknown): number {
  if ((typeof left === "string") !== (typeof right === "string")) fail("cannot compare a string with another type");
  return left! < right! ? -1 : left! > right! ? 1 : 0;
}

const includes = (items: unknown[], value: unknown): boolean => items.some((item) => areEqual(item, value));

const includesAll = (items: unknown[], values: unknown[]): boolean => values.every((value) => includes(items, value));

const extreme =
  (sign: number) =>
  (items: unknown[]): unknown =>
    items.length > 0
      ? listed(items).reduce((best, item) => (compare(item, best) === sign ? item : best))
      : fail("the list is empty");

/** In a `set` or `map` list, an item replaces the one with its identity. */
export function concatenate(left: List, right: unknown[]): List {
  const { identityOf } = left;
  charge((left.length + right.length) / 10);
  if (!identityOf) return [...left, ...right];
  const merged = new Map([...left, ...right].map((item) => [identityOf(item), item]));
  return Object.assign([...merged.values()], { identityOf });
}

const flatten = (items: unknown[], depth: bigint): unknown[] =>
  depth ? listed(items).flatMap((item) => (Array.isArray(item) ? flatten(item, depth - 1n) : [item])) : listed(items);

function mapOf(pairs: Pair[]): Map<unknown, unknown> {
  const map = new Map(pairs);
  return map.size === pairs.length ? map : fail("a map has a repeated key");
}

const present = (optionals: Optional[]): unknown[] =>
  listed(optionals).flatMap((each) => (each.hasValue() ? [each.value()] : []));

const isZero = (value: unknown): boolean =>
  !value ||
  (value instanceof Duration && !value.seconds && !value.nanos) ||
  ((value as unknown[]).length ?? (value as Map<unknown, unknown>).size) === 0;

function has(holder: unknown, key: string): boolean {
  if (holder instanceof Optional) return holder.hasValue() && has(holder.value(), key);
  return (holder as Map<string, unknown>).get(key) !== undefined;
}

export const collections: Library = {
  isSorted: (items) => listed(items).every((item, index) => index === 0 || compare(items[index - 1], item) <= 0),
  min: extreme(-1),
  max: extreme(1),
  slice: (items: unknown[], start: bigint, end: bigint) =>
    start >= 0 && start <= end && end <= items.length
      ? listed(items.slice(Number(start), Number(end)))
      : fail("the slice is out of range"),
  flatten: (items, depth = 1n) => (depth < 0 ? fail("the depth is negative") : flatten(items, depth)),
  distinct: (items) =>
    listed(items).filter((item, index) => items.findIndex((each: unknown) => areEqual(each, item)) === index),
  reverse: (items) => listed(items).toReversed(),
  sort: (items) => listed(items).toSorted(compare),
  first: (items) => Optional.of(items[0]),
  last: (items) => Optional.of(items.at(-1)),
  unwrapOpt: present,
  "lists.range"(count: bigint) {
    charge(Math.max(0, Number(count)));
    return Array.from({ length: Number(count) }, (_, index) => BigInt(index));
  },
  "sets.contains": includesAll,
  "sets.equivalent": (left, right) => includesAll(left, right) && includesAll(right, left),
  "sets.intersects": (left: unknown[], right) => left.some((item) => includes(right, item)),
  "optional.unwrap": present,
  "optional.ofNonZeroValue": (value) => Optional.of(isZero(value) ? undefined : value),

  // These stand for syntax, and no rule can name them.
  "@has": has,
  "@in": (value, holder) => (holder instanceof Map ? has(holder, value) : includes(holder, value)),
  "@map": mapOf,
  "@merged": (maps: Map<unknown, unknown>[]) => mapOf(listed(maps.flatMap((map) => [...map]))),
  "@entries": (holder) =>
    listed(holder instanceof Map ? [...holder] : holder.map((item: unknown, index: number) => [BigInt(index), item])),
  "@sorted": (pairs: Pair[]) => pairs.sort(([left], [right]) => compare(left, right)).map(([, item]) => item),
  "@items": (optional) => present([optional]),
};
