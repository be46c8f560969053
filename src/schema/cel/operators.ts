// CEL's operators, apart from `&&`, `||` and `?:`, which the library evaluates.
import { Optional } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { charge, readText } from "./budget.js";
import { areEqual, compare, lookUp, numberOf } from "./compare.js";
import { checkedTimestamp } from "./time.js";
import { checkedInt, Duration, fail, noOverload, Timestamp, type Library, type List } from "./values.js";

type Operator = (left: unknown, right: unknown) => unknown;

/** Both operands must be numbers of one type. */
const arithmetic =
  (
    name: string,
    onIntegers: (left: bigint, right: bigint) => bigint,
    onDoubles?: (left: number, right: number) => number,
  ): Operator =>
  (left, right) => {
    if (typeof left === "bigint" && typeof right === "bigint") return checkedInt(onIntegers(left, right));
    if (typeof left === "number" && typeof right === "number" && onDoubles) return onDoubles(left, right);
    if (left instanceof UnsignedInt && right instanceof UnsignedInt)
      return new UnsignedInt(onIntegers(left.value, right.value));
    return noOverload(name, left, right);
  };

const addNumbers = arithmetic(
  "+",
  (left, right) => left + right,
  (left, right) => left + right,
);

const subtractNumbers = arithmetic(
  "-",
  (left, right) => left - right,
  (left, right) => left - right,
);

const divide = (left: bigint, right: bigint): bigint => (right === 0n ? fail("division by zero") : left / right);

function remainder(left: bigint, right: bigint): bigint {
  if (right === 0n) fail("modulus by zero");
  // Go refuses the remainder where the quotient overflows.
  return right === -1n ? checkedInt(-left) * 0n : left % right;
}

/** In a `set` or `map` list, an item replaces the one with its identity. */
function concatenate(left: List, right: unknown[]): List {
  const { identityOf } = left;
  charge((left.length + right.length) / 10);
  if (!identityOf) return [...left, ...right];
  const merged = [...left];
  const positions = new Map(left.map((item, index) => [identityOf(item), index]));
  for (const item of right) {
    const identity = identityOf(item);
    if (!positions.has(identity)) positions.set(identity, merged.length);
    merged[positions.get(identity)!] = item;
  }
  return Object.assign(merged, { identityOf });
}

function concatenateBytes(left: Uint8Array, right: Uint8Array): Uint8Array {
  charge((left.length + right.length) / 10);
  const both = new Uint8Array(left.length + right.length);
  both.set(left);
  both.set(right, left.length);
  return both;
}

const shifted = (time: Timestamp, nanos: bigint): Timestamp =>
  checkedTimestamp(new Timestamp(time.nanos + nanos, time.offset));

/** CEL's `+`. */
export function add(left: unknown, right: unknown): unknown {
  if (typeof left === "string") return readText(left) + readText(right);
  if (Array.isArray(left) && Array.isArray(right)) return concatenate(left, right);
  if (left instanceof Uint8Array && right instanceof Uint8Array) return concatenateBytes(left, right);
  if (left instanceof Duration && right instanceof Duration) return new Duration(left.nanos + right.nanos);
  if (left instanceof Timestamp && right instanceof Duration) return shifted(left, right.nanos);
  if (left instanceof Duration && right instanceof Timestamp) return shifted(right, left.nanos);
  return addNumbers(left, right);
}

function subtract(left: unknown, right: unknown): unknown {
  if (left instanceof Duration && right instanceof Duration) return new Duration(left.nanos - right.nanos);
  if (left instanceof Timestamp && right instanceof Timestamp) return new Duration(left.nanos - right.nanos);
  if (left instanceof Timestamp && right instanceof Duration) return shifted(left, -right.nanos);
  return subtractNumbers(left, right);
}

function negate(value: unknown): unknown {
  if (typeof value === "bigint") return checkedInt(-value);
  return typeof value === "number" ? -value : noOverload("-", value);
}

function order(left: unknown, right: unknown): number {
  const sign = compare(left, right);
  return Number.isNaN(sign) ? fail("NaN has no order") : sign;
}

/** The field, entry or item, or undefined if there is none. */
function find(holder: unknown, key: unknown): unknown {
  let found: unknown;
  if (holder instanceof Map) found = lookUp(holder, key);
  else if (holder instanceof Optional) return holder.hasValue() ? find(holder.value(), key) : undefined;
  else if (Array.isArray(holder)) {
    const index = Number(numberOf(key));
    found = Number.isInteger(index) ? holder[index] : fail("a list's index must be a whole number");
  }
  if (found instanceof Error) throw found;
  return found;
}

/** `holder.key` and `holder[key]`. After an optional, every further step is optional too. */
function select(holder: unknown, key: unknown): unknown {
  const found = find(holder, key);
  if (holder instanceof Optional) return Optional.of(found);
  return found === undefined
    ? fail(Array.isArray(holder) ? "the index is out of range" : `No such key: ${key}`)
    : found;
}

/** Whether a list has an item that equals the value. */
export const includes = (items: unknown[], value: unknown): boolean => items.some((item) => areEqual(item, value));

function isIn(value: unknown, holder: unknown): boolean {
  if (Array.isArray(holder)) return includes(holder, value);
  return holder instanceof Map ? find(holder, value) !== undefined : noOverload("in", value, holder);
}

/** The operators, by the names that the parser gives them. */
export const operators: Library = {
  "+": add,
  "-": subtract,
  "*": arithmetic(
    "*",
    (left, right) => left * right,
    (left, right) => left * right,
  ),
  "/": arithmetic("/", divide, (left, right) => left / right),
  "%": arithmetic("%", remainder),
  "-_": negate,
  "!_": (value) => (typeof value === "boolean" ? !value : noOverload("!", value)),
  "==": areEqual,
  "!=": (left, right) => !areEqual(left, right),
  "<": (left, right) => order(left, right) < 0,
  "<=": (left, right) => order(left, right) <= 0,
  ">": (left, right) => order(left, right) > 0,
  ">=": (left, right) => order(left, right) >= 0,
  in: isIn,
  "[]": select,
  "[?]": (holder, key) => Optional.of(find(holder, key)),
  has: (holder, key) => find(holder, key) !== undefined,
};
