// JSON as CEL values, typed by the schema. Mirrors `UnstructuredToVal` in apiserver's pkg/cel/common.
import { fromBase64, isRecord, type Fields } from "kubewire/runtime";
import { durationNanos } from "../formats/strings.js";
import type { SchemaNode } from "../validate/node.js";
import { parseTimestamp } from "./time.js";
import { escapeName, unescapeKeyword } from "./types.js";
import { Duration, emptyInObject, Timestamp, type List } from "./values.js";

/** An `Error` for a string that passed its format's check, and that the server then cannot read. */
function typedString(text: string, format: string | undefined): unknown {
  switch (format) {
    case "date":
    case "date-time":
      return parseTimestamp(format === "date" ? `${text}T00:00:00Z` : text) ?? new Error("not an RFC 3339 time");
    case "duration":
      return new Duration(BigInt.asIntN(64, durationNanos(text) ?? 0n));
    case "byte":
      // The server checks the format with one alphabet, and decodes with the other.
      return /^[-\w]*={0,2}$/.test(text)
        ? fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"))
        : new Error("not base64");
    default:
      return text;
  }
}

/** An old object, or a value that an update leaves unchanged, may date from a schema with another type. */
function hasType(value: unknown, { schema, nullable }: SchemaNode): boolean {
  if (value === null) return nullable || !schema.type;
  switch (schema.type) {
    case "object":
      return typeof value === "object" && !Array.isArray(value);
    case "array":
      return Array.isArray(value);
    case "integer":
      return isWhole(value);
    case "number":
      return typeof value === "number" || typeof value === "bigint";
    case undefined:
      return !schema["x-kubernetes-int-or-string"] || typeof value === "string" || isWhole(value);
    default:
      return typeof value === schema.type;
  }
}

const isWhole = (value: unknown): boolean =>
  typeof value === "bigint" || (Number.isInteger(value) && Math.abs(value as number) < 2 ** 63);

/** The same for equal scalars, so that it can be the key of a Map. */
function primitiveOf(value: unknown): unknown {
  if (value instanceof Duration || value instanceof Timestamp) return value.nanos;
  return value instanceof Uint8Array ? value.join() : value;
}

const needsEscape = (name: string): boolean => escapeName(name) !== name || unescapeKeyword(`__${name}__`) === name;

function typedList(items: List, { isUniqueList, schema }: SchemaNode): List {
  if (!isUniqueList) return items;
  // The server looks for a key under its escaped name, so it ignores keys such as `namespace` and `host-name`.
  const keys = schema["x-kubernetes-list-map-keys"]?.filter((key) => !needsEscape(key));
  const byKeys = (item: unknown): string =>
    JSON.stringify(keys!.map((key) => `${primitiveOf((item as Map<string, unknown>).get(key))}`));
  items.identityOf = keys ? byKeys : primitiveOf;
  return items;
}

/** Converts the parts of one object. Each part is converted once, however many rules above it see it. */
export class JsonConverter {
  readonly #known = new Map<object, [SchemaNode | undefined, unknown]>();

  /** A JSON value as a rule on `node` sees it. A part that a rule cannot read becomes an `Error`. */
  convert(value: unknown, node: SchemaNode | undefined): unknown {
    if (node && !hasType(value, node)) return new Error("a value has the wrong type");
    if (typeof value === "string") return typedString(value, node?.schema.format);
    if (typeof value === "number" || typeof value === "bigint")
      return node?.schema.type === "number" || !isWhole(value) ? Number(value) : BigInt(value);
    if (typeof value !== "object" || value === null) return value;
    const known = node?.rules && this.#known.get(value);
    if (known && known[0] === node) return known[1];
    const result = isRecord(value) ? this.#fields(value, node) : this.#items(value as unknown[], node);
    if (node && (Array.isArray(result) ? result.length : result.size) === 0) emptyInObject.add(result);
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
      // A null field counts in comparisons, but is absent to `has`.
      const isAbsent = object[key] === undefined || (isStruct && object[key] === null);
      fields.set(isStruct ? escapeName(key) : key, isAbsent ? undefined : this.convert(object[key], node?.child(key)));
    }
    return fields;
  }
}
