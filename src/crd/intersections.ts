import { withoutUndefined } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";
import { fieldOf } from "../definitions/shape.js";
import { within, type Fail } from "./json-schema.js";
import { allOf, isAnything, isEmpty, isIntOrString, isSame, limitsOf, withoutLimits } from "./limits.js";
import { isLoose, isStrict, keepingUnknown, recordValuesOf } from "./objects.js";

const asOne = "write it as one schema";

/** Whether the type of `wide` has every value that the type of `narrow` has. */
const covers = (wide: Schema, narrow: Schema): boolean =>
  isAnything(wide) ||
  (wide.type === narrow.type && !isAnything(narrow)) ||
  (narrow.type === "integer" && wide.type === "number") ||
  (isIntOrString(wide) && (narrow.type === "integer" || narrow.type === "string"));

function fieldsOfBoth(one: Schema, other: Schema, fail: Fail): Schema {
  const keys = Object.keys({ ...one.properties, ...other.properties });
  const parts = [one, other];
  const [values, otherValues] = parts.map(recordValuesOf).filter((each) => each !== undefined);
  if (values && (keys.length > 0 || parts.some(isStrict)))
    fail("an object cannot have both fields and a record's values; move the record into a field");
  if (
    parts.some(isStrict) &&
    !(parts.every(isStrict) && parts.every((part) => keys.every((key) => fieldOf(part, key))))
  )
    fail(`a strict part of an intersection refuses the other part's fields; ${asOne}`);
  // In zod, a key need only fit one of the records.
  if (values && !isSame(one["x-kubernetes-validations"], other["x-kubernetes-validations"]))
    fail(`the records of an intersection differ in their keys or rules; ${asOne}`);
  const properties = keys.map((key) => {
    const [field, otherField] = parts.map((part) => fieldOf(part, key));
    if (field && otherField) return [key, both(field, otherField, within(key, fail))];
    // A loose part keeps all of a field that only the other part declares.
    return [key, isLoose(field ? other : one) ? keepingUnknown((field ?? otherField)!) : (field ?? otherField)];
  });
  return {
    properties: keys.length > 0 ? Object.fromEntries(properties) : undefined,
    additionalProperties: values ? intersectionOf([values, otherValues ?? values], fail) : one.additionalProperties,
    "x-kubernetes-preserve-unknown-fields": (!values && parts.some(isLoose)) || undefined,
  };
}

function both(one: Schema, other: Schema, fail: Fail): Schema {
  if (isSame(one, other)) return one;
  const [narrow, wide] = covers(other, one) ? [one, other] : [other, one];
  if (!covers(wide, narrow)) fail(`the parts of an intersection differ in type; ${asOne}`);
  // One part's default need not fit the other.
  if (!isSame(one.default, other.default))
    fail("the parts of an intersection differ in their default; put it on the intersection");
  for (const keyword of ["x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type"] as const) {
    if (one[keyword] && other[keyword] && !isSame(one[keyword], other[keyword]))
      fail(`the parts of an intersection differ in ${keyword}; ${asOne}`);
  }
  const [narrowLimits, wideLimits] = [narrow, wide].map((part) => limitsOf({ ...part, required: undefined }));
  const required = [...new Set([...(one.required ?? []), ...(other.required ?? [])])];
  const rules = [...(one["x-kubernetes-validations"] ?? []), ...(other["x-kubernetes-validations"] ?? [])];
  const isSameType = wide.type === narrow.type;
  return withoutUndefined({
    ...withoutLimits(wide),
    "x-kubernetes-int-or-string": undefined,
    "x-kubernetes-preserve-unknown-fields": undefined,
    ...withoutLimits(isAnything(wide) ? keepingUnknown(narrow) : narrow),
    // Beside `type: integer`, a bound with a fraction would make the server refuse every value.
    ...allOf(narrowLimits!, isSameType || isEmpty(wideLimits!) ? wideLimits! : { allOf: [wideLimits!] }),
    ...(isSameType && narrow.type === "object" && fieldsOfBoth(one, other, fail)),
    ...(one.items && other.items && { items: both(one.items, other.items, fail) }),
    required: required.length > 0 ? required : undefined,
    nullable: (one.nullable && other.nullable) || undefined,
    "x-kubernetes-validations": rules.length > 0 ? rules : undefined,
  });
}

/** The one schema for a value that fits all of several. */
export const intersectionOf = (parts: Schema[], fail: Fail): Schema =>
  parts.reduce((one, other) => both(one, other, fail));
