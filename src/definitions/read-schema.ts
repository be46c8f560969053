import { exactValue, fromExact, setOwn, toExact, type Fields } from "kubewire/runtime";
import type { Place } from "../core/input/place.js";
import { withSortedKeys } from "../core/objects/values.js";
import { compilePattern } from "./pattern.js";
import type { Schema } from "./schema.js";

/** Gives undefined for a value that means the same as none, which the server would not store either. */
type Read = (place: Place) => unknown;

const text: Read = (place) => place.text() || undefined;
const flag: Read = (place) => place.flag() || undefined;
const number: Read = (place) => place.number();
const count: Read = (place) => (Number.isInteger(place.number()) ? place.value : place.fail("must be an integer"));
const json: Read = (place) => withSortedKeys(place.value);
const unsupported: Read = (place) => place.fail("is not supported in a CRD's schema");

const listOf =
  (read: Read): Read =>
  (place) => {
    const items = place.items().map(read);
    return items.length > 0 ? items : undefined;
  };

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

const properties: Read = (place) => {
  const keys = Object.keys(place.fields()).sort();
  const schemas: Fields = {};
  for (const key of keys) setOwn(schemas, key, readSchema(place.at(key)));
  return keys.length > 0 ? schemas : undefined;
};

const rule: Read = (place) => ({
  rule: place.at("rule").text(),
  ...place.texts("message", "messageExpression", "reason", "fieldPath"),
  ...(place.at("optionalOldSelf").flag() && { optionalOldSelf: true }),
});

const readers = new Map<string, Read>(
  Object.entries({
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
    items: (place) => (Array.isArray(place.value) ? place.fail("must be one schema, not a list") : readSchema(place)),
    minItems: count,
    maxItems: count,
    uniqueItems: (place) => (place.flag() ? place.fail("cannot be true; use x-kubernetes-list-type: set") : undefined),
    properties,
    additionalProperties: (place) => (typeof place.value === "boolean" ? place.value : readSchema(place)),
    required: names,
    minProperties: count,
    maxProperties: count,
    allOf: listOf(readSchema),
    anyOf: listOf(readSchema),
    oneOf: listOf(readSchema),
    not: readSchema,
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
  } satisfies Record<keyof Schema, Read> & Record<string, Read>),
);

/** Checks each keyword's type, and gives one form to all spellings of a schema. Other keywords are dropped. */
export function readSchema(place: Place): Schema {
  const fields = place.fields();
  const schema: Fields = {};
  for (const keyword of Object.keys(fields).sort()) {
    const value = fields[keyword] === null ? undefined : readers.get(keyword)?.(place.at(keyword));
    if (value !== undefined) schema[keyword] = value;
  }
  if ("default" in schema)
    schema["default"] = fromExact(withSortedKeys(toExact(exactValue(fields, "default"))), false, schema, "default");
  return schema;
}
