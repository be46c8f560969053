// What an object does with fields that it does not declare. While a schema is converted, `additionalProperties: false`
// marks an object that refuses them. A CRD cannot say that, so `toStructural` removes the mark at the end.
import { mapValues } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";

export const isStrict = (schema: Schema): boolean => schema.additionalProperties === false;

export const isLoose = (schema: Schema): boolean => schema["x-kubernetes-preserve-unknown-fields"] === true;

/** The schema of a record's values; undefined for any other schema. */
export const recordValuesOf = ({ additionalProperties }: Schema): Schema | undefined =>
  typeof additionalProperties === "object" ? additionalProperties : undefined;

/** A copy in which no object, at any depth, drops unknown fields. */
export function keepingUnknown(schema: Schema): Schema {
  const { type, items, properties } = schema;
  const values = recordValuesOf(schema);
  if (items) return { ...schema, items: keepingUnknown(items) };
  if (values) return { ...schema, additionalProperties: keepingUnknown(values) };
  if (type !== "object") return schema;
  return {
    ...schema,
    properties: properties && mapValues(properties, keepingUnknown),
    ...(!isStrict(schema) && { "x-kubernetes-preserve-unknown-fields": true }),
  };
}
