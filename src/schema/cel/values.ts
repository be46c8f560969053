// CEL's values. An int is a bigint, a double is a number, bytes are a Uint8Array, and a map or an object is a Map.
import { Optional } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";

/** A list of type `set` or `map` has `identityOf`, which tells its items apart. Its order does not count. */
export type List = unknown[] & { identityOf?: (item: unknown) => unknown };

/** The empty lists and maps that came from the object. To the server, they are not zero values as `[]` and `{}` are. */
export const emptyInObject: WeakSet<object> = new WeakSet();

/** Functions by the name that a rule calls them with. A method gets its receiver as the first argument. */
// oxlint-disable-next-line no-explicit-any -- the server has checked a rule's types, and a wrong one throws
export type Library = Record<string, (...args: any[]) => unknown>;

/** Throws a CEL error. */
export function fail(problem: string): never {
  throw new Error(problem);
}

/** The value, if it fits in 64 bits. */
export const checkedInt = (value: bigint): bigint =>
  BigInt.asIntN(64, value) === value ? value : fail("integer overflow");

/** A value of one of Kubernetes' own types, such as a URL, or a type itself. */
export class Opaque<T = unknown> {
  /** Such as `net.IP`. */
  readonly typeName: string;
  /** Two values of a type are equal if their identities are. */
  readonly identity: string;
  /** What the type's methods read. */
  readonly parts: T;

  constructor(typeName: string, identity: string, parts: T) {
    this.typeName = typeName;
    this.identity = identity;
    this.parts = parts;
  }
}

/** As in Go, a duration is a 64-bit count of nanoseconds. */
export class Duration {
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    this.nanos = checkedInt(nanos);
  }
}

/** An instant. A `Date` would lose the nanoseconds and the offset. */
export class Timestamp {
  /** Since 1970 began in UTC. */
  readonly nanos: bigint;
  /** Minutes east of UTC, as the time was written. Only `string()` shows it. */
  readonly offset: number;

  constructor(nanos: bigint, offset = 0) {
    this.nanos = nanos;
    this.offset = offset;
  }
}

/** The name of a value's type, as `type()` gives it. */
export function typeNameOf(value: unknown): string {
  if (typeof value === "string") return "string";
  if (typeof value === "bigint") return "int";
  if (typeof value === "number") return "double";
  if (typeof value === "boolean") return "bool";
  if (value === null) return "null_type";
  if (Array.isArray(value)) return "list";
  if (value instanceof Map) return "map";
  if (value instanceof UnsignedInt) return "uint";
  if (value instanceof Uint8Array) return "bytes";
  if (value instanceof Duration) return "google.protobuf.Duration";
  if (value instanceof Timestamp) return "google.protobuf.Timestamp";
  if (value instanceof Optional) return "optional_type";
  if (value instanceof Opaque) return value.typeName;
  // An `Error` stands for a part of the object that the server cannot read, and is thrown when it is used.
  throw value;
}

/** Throws the error for a function or an operator that does not take values of these types. */
export const noOverload = (name: string, ...args: unknown[]): never =>
  fail(`no such overload: ${name}(${args.map(typeNameOf).join(", ")})`);
