// JSON as CEL values, typed by the schema. Mirrors `UnstructuredToVal` in apiserver's pkg/cel/common.
import { Optional } from "@marcbachmann/cel-js";
import { Duration, UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { fromBase64, isRecord, type Fields } from "kubewire/runtime";
import { durationNanos } from "../formats/strings.js";
import type { SchemaNode } from "../validate/node.js";
import { charge } from "./budget.js";

/** A list of type `set` or `map`, whose order does not count. `identityOf` tells its items apart. */
export type List = unknown[] & { identityOf?: (item: unknown) => unknown };

// oxlint-disable-next-line no-explicit-any -- the server has checked a rule's types, and a wrong one throws
export type Library = Record<string, (...args: any[]) => unknown>;

/** A value of one of Kubernetes' own types, such as a URL. Two of a type are equal if their `identity` is. */
export class Opaque<T = unknown> {
  readonly identity: string;
  readonly parts: T;

  constructor(identity: string, parts: T) {
    this.identity = identity;
    this.parts = parts;
  }
}

export function fail(problem: string): never {
  throw new Error(problem);
}

export const durationOf = (nanos: bigint): Duration =>
  new Duration(nanos / 1_000_000_000n, Number(nanos % 1_000_000_000n));

const nanosOf = ({ seconds, nanos }: Duration): bigint => seconds * 1_000_000_000n + BigInt(nanos);

const escapes: Record<string, string> = { __: "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__" };

const escaped = (name: string): string =>
  /^[a-z\d]*$/i.test(name) ? name : name.replace(/__|[-./]/g, (part) => escapes[part]!);

function typedString(text: string, format: string | undefined): unknown {
  if (format === "date" || format === "date-time") return new Date(text);
  if (format === "duration") return durationOf(durationNanos(text) ?? 0n);
  if (format !== "byte") return text;
  // The server checks the format with one alphabet, and decodes with the other.
  return /^[A-Za-z\d]*={0,2}$/.test(text) ? fromBase64(text) : new Error("not base64");
}

/** Equal for equal scalars, and cheap to compare. */
function primitiveOf(value: unknown): unknown {
  if (typeof value === "number") return Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Duration) return nanosOf(value);
  if (value instanceof UnsignedInt || value instanceof Date) return primitiveOf(value.valueOf());
  if (value instanceof Uint8Array) return value.join();
  return value instanceof Opaque ? value.identity : value;
}

function typedList(items: List, { isUniqueList, schema }: SchemaNode): List {
  const keys = schema["x-kubernetes-list-map-keys"]?.map(escaped);
  const byKeys = (item: unknown): string =>
    JSON.stringify(keys!.map((key) => `${primitiveOf((item as Map<string, unknown>).get(key))}`));
  if (isUniqueList) items.identityOf = keys ? byKeys : primitiveOf;
  return items;
}

/** Converts the parts of one object. Each part is converted once, however many rules above it see it. */
export class Typer {
  readonly #known = new Map<object, [SchemaNode | undefined, unknown]>();

  convert(value: unknown, node: SchemaNode | undefined): unknown {
    if (typeof value === "string") return typedString(value, node?.schema.format);
    if (typeof value === "number" || typeof value === "bigint")
      return node?.schema.type === "number" || !Number.isInteger(Number(value)) ? Number(value) : BigInt(value);
    if (typeof value !== "object" || value === null) return value;
    const known = node?.rules && this.#known.get(value);
    if (known && known[0] === node) return known[1];
    const result = isRecord(value) ? this.#fields(value, node) : this.#items(value as unknown[], node);
    if (node?.rules) this.#known.set(value, [node, result]);
    return result;
  }

  #items(items: unknown[], node: SchemaNode | undefined): List {
    const converted = items.map((item) => this.convert(item, node?.items));
    return node ? typedList(converted, node) : converted;
  }

  #fields(object: Fields, node: SchemaNode | undefined): Map<string, unknown> {
    const isStruct = node?.schema.properties !== undefined;
    const fields = new Map<string, unknown>();
    for (const key in object) {
      const value = this.convert(object[key], node?.child(key));
      // A null field counts in comparisons, but is absent to `has`.
      fields.set(isStruct ? escaped(key) : key, isStruct ? (value ?? undefined) : value);
    }
    return fields;
  }
}

function areEqualLists(left: List, right: unknown[]): boolean {
  if (left.length !== right.length) return false;
  const { identityOf } = left;
  if (!identityOf) return left.every((item, index) => areEqual(item, right[index]));
  const byIdentity = new Map(left.map((item) => [identityOf(item), item]));
  return right.every((item) => areEqual(byIdentity.get(identityOf(item)), item));
}

export function areEqual(left: unknown, right: unknown): boolean {
  charge(0.1);
  if (left === right) return true;
  if (typeof left === "string") return false;
  if (Array.isArray(left)) return Array.isArray(right) && areEqualLists(left, right);
  if (left instanceof Map) {
    if (!(right instanceof Map) || left.size !== right.size) return false;
    for (const [key, value] of left) if (!right.has(key) || !areEqual(value, right.get(key))) return false;
    return true;
  }
  if (left instanceof Optional && right instanceof Optional)
    return areEqual(left.orValue(undefined), right.orValue(undefined));
  return primitiveOf(left) === primitiveOf(right);
}
