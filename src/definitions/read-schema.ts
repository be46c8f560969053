import { exactValue, fromExact, setOwn, toExact, type Fields } from "kubewire/runtime";
import type { Place } from "../core/input/place.js";
import { withSortedKeys } from "../core/objects/values.js";
import { compilePattern } from "./pattern.js";
import type { Schema } from "./schema.js";

/** Gives undefined for a value that means the same as none, which the server would not store either. */
export type Read = (place: Place, readChild: (place: Place) => Schema) => unknown;

const text: Read = (place) => place.text() || undefined;
const flag: Read = (place) => place.flag() || undefined;
const number: Read = (place) => place.number();
const count: Read = (place) => (Number.isInteger(place.number()) ? place.value : place.fail("must be an integer"));
const json: Read = (place) => withSortedKeys(place.value);
const unsupported: Read = (place) => place.fail("is not supported in a CRD's schema");

const listOf =
  (read: Read): Read =>
  (place, readChild) => {
    const items = place.items().map((item) => read(item, readChild));
    return items.length > 0 ? items : undefined;
  };

const child: Read = (place, readChild) => readChild(place);
const names = listOf((place) => place.text());

const pattern: Read = (place) => {
  const source = place.text();
  try {
    compilePattern(source);
  } catch (error) {
    place.fail(`is not a valid RE2 pattern: ${(error as Error).message}`);
  }
  return source || undefined;
};

const properties: Read = (place, readChild) => {
  const keys = Object.keys(place.fields()).sort();
  const schemas: Fields = {};
  for (const key of keys) setOwn(schemas, key, readChild(place.at(key)));
  return keys.length > 0 ? schemas : undefined;
};

const rule: Read = (place) => ({
  rule: place.at("rule").text(),
  ...place.texts("message", "messageExpression", "reason", "fieldPath"),
  ...(place.at("optionalOldSelf").flag() && { optionalOldSelf: true }),
});

const crdKeywords = {
  type: (place) =>
    place.value === "" ? undefined : place.oneOf("object", "array", "string", "integer", "number", "boolean"),
  description: text,
  nullable: flag,
  default: json,
  enum: listOf(json),
  format: text,
  pattern,
  minLength: count,
  maxLength: count,
  minimum: number,
  maximum: number,
  exclusiveMinimum: flag,
  exclusiveMaximum: flag,
  multipleOf: number,
  items: (place, readChild) =>
    Array.isArray(place.value) ? place.fail("must be one schema, not a list") : readChild(place),
  minItems: count,
  maxItems: count,
  uniqueItems: (place) => (place.flag() ? place.fail("cannot be true; use x-kubernetes-list-type: set") : undefined),
  properties,
  additionalProperties: (place, readChild) => (typeof place.value === "boolean" ? place.value : readChild(place)),
  required: names,
  minProperties: count,
  maxProperties: count,
  allOf: listOf(child),
  anyOf: listOf(child),
  oneOf: listOf(child),
  not: child,
  "x-kubernetes-int-or-string": flag,
  "x-kubernetes-preserve-unknown-fields": flag,
  "x-kubernetes-embedded-resource": flag,
  "x-kubernetes-list-type": (place) => place.oneOf("atomic", "set", "map"),
  "x-kubernetes-list-map-keys": names,
  "x-kubernetes-map-type": (place) => place.oneOf("atomic", "granular"),
  "x-kubernetes-validations": listOf(rule),
  $ref: unsupported,
  additionalItems: unsupported,
  definitions: unsupported,
  dependencies: unsupported,
  patternProperties: unsupported,
} satisfies Record<Exclude<keyof Schema, "x-kubewire-any-name">, Read> & Record<string, Read>;

/**
 * Makes a reader that checks each keyword's type, and gives one form to all spellings of a schema. It knows a CRD's
 * keywords, as changed by `overrides`, and drops any others.
 */
export function schemaReader(overrides: Record<string, Read> = {}): (place: Place) => Schema {
  const readers = new Map<string, Read>(Object.entries({ ...crdKeywords, ...overrides }));
  return function read(place: Place): Schema {
    const fields = place.fields();
    const schema: Fields = {};
    for (const keyword of Object.keys(fields).sort()) {
      const value = fields[keyword] == null ? undefined : readers.get(keyword)?.(place.at(keyword), read);
      if (value !== undefined) schema[keyword] = value;
    }
    if ("default" in schema)
      schema["default"] = fromExact(withSortedKeys(toExact(exactValue(fields, "default"))), false, schema, "default");
    return schema;
  };
}

/** Reads the schema of a CRD's version. */
export const readSchema: (place: Place) => Schema = schemaReader();
