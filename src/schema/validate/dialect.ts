// Mirrors `SchemaValidator.Validate` in kube-openapi's pkg/validation/validate/schema.go.
import { mapValues } from "../../core/objects/values.js";
import type { Schema } from "../../definitions/schema.js";
import { stringFormatOf } from "../formats/strings.js";

export type JsonSchema = Record<string, unknown>;

function typesOf(schema: Schema): string[] | undefined {
  const { type, nullable } = schema;
  const orNull = nullable ? ["null"] : [];
  if (schema["x-kubernetes-int-or-string"]) return ["integer", "string", ...orNull];
  // Where there is a string format, the server's test of the type lets arrays through.
  if (stringFormatOf(schema)) return ["string", "array", ...(type ? orNull : ["null"])];
  return type && [type, ...orNull];
}

function formatOf(schema: Schema): string | undefined {
  if (schema.type === "integer") return schema.format === "int32" ? "int32" : "int64";
  if (schema.type === "number") return schema.format === "float" ? "float" : undefined;
  return stringFormatOf(schema);
}

function boundsOf(schema: Schema, adjust: (bound: number) => number): JsonSchema {
  const { minimum, maximum, multipleOf, exclusiveMinimum, exclusiveMaximum } = schema;
  return {
    ...(minimum !== undefined && { [exclusiveMinimum ? "exclusiveMinimum" : "minimum"]: adjust(minimum) }),
    ...(maximum !== undefined && { [exclusiveMaximum ? "exclusiveMaximum" : "maximum"]: adjust(maximum) }),
    ...(multipleOf !== undefined && { nearMultipleOf: adjust(multipleOf) }),
  };
}

function numberKeywords(schema: Schema): JsonSchema {
  const exact = boundsOf(schema, Number);
  if (schema.type === "integer" || Object.values(exact).every(Number.isInteger)) return exact;
  // The server compares a whole number with bounds that it has cut to whole numbers.
  return {
    allOf: [
      { if: { not: { type: "integer" } }, else: boundsOf(schema, Math.trunc) },
      { if: { type: "integer" }, else: exact },
    ],
  };
}

/** A schema under a logical keyword, which the walk over the object does not enter. */
function nested(schema: Schema): JsonSchema {
  const { properties, items } = schema;
  return {
    ...ownKeywords(schema),
    properties: properties && mapValues(properties, nested),
    items: items && nested(items),
  };
}

function logicKeywords(schema: Schema): JsonSchema {
  const { allOf, oneOf, not } = schema;
  // These alternatives only repeat what x-kubernetes-int-or-string says.
  const anyOf = schema["x-kubernetes-int-or-string"] && schema.anyOf?.[0]?.type ? undefined : schema.anyOf;
  if (!(allOf || anyOf || oneOf || not)) return {};
  const logic = { allOf: allOf?.map(nested), anyOf: anyOf?.map(nested), oneOf: oneOf?.map(nested) };
  // The server tests null against the type and the enum only.
  return { if: { type: "null" }, else: { ...logic, not: not && nested(not) } };
}

/** What a schema asks of a value itself, not of its properties or items, as JSON Schema. Some keys are undefined. */
export function ownKeywords(schema: Schema): JsonSchema {
  const { pattern, minLength, maxLength, minItems, maxItems, minProperties, maxProperties, required } = schema;
  // To the server, null equals no member of an enum, not even null.
  const members = schema.enum?.filter((member) => member !== null);
  return {
    type: typesOf(schema),
    format: formatOf(schema),
    ...(members?.length === 0 ? { not: {} } : { enum: members }),
    pattern,
    minLength,
    maxLength,
    minItems,
    maxItems,
    minProperties,
    maxProperties,
    required,
    ...numberKeywords(schema),
    ...logicKeywords(schema),
  };
}
