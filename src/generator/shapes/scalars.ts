import type { JsonValue } from "kubewire/runtime";
import type { Schema } from "../../definitions/schema.js";
import { isIntOrStringChoice } from "../../definitions/structural.js";
import { scalar } from "../model/queries.js";
import type { Scalar, Type } from "../model/types.js";

/** What a schema allows, apart from any enum. Objects and arrays count as `json`. */
export function scalarOf(schema: Schema): Scalar {
  if (schema["x-kubernetes-int-or-string"] || (!schema.type && isIntOrStringChoice(schema.anyOf))) return "intOrString";
  switch (schema.type) {
    case "string":
      return schema.format === "date-time" ? "time" : schema.format === "byte" ? "bytes" : "string";
    case "integer":
      // Every integer is a `number`, so its width must not make two shapes differ.
      return "int64";
    case "number":
      return "double";
    case "boolean":
      return "boolean";
    default:
      return "json";
  }
}

/** The only values that a schema allows, by its own enum or by one in each of its alternatives. */
export function membersOf(schema: Schema): JsonValue[] | undefined {
  const alternatives = (schema.oneOf ?? schema.anyOf)?.map(membersOf);
  return (
    schema.enum ??
    schema.allOf?.map(membersOf).find(Boolean) ??
    (alternatives?.every((members) => members !== undefined) ? alternatives.flat() : undefined)
  );
}

/** The type of a schema that is neither an object nor an array. */
export function scalarType(schema: Schema): Type {
  // Only an OpenAPI document can allow other mixtures than an integer or a string.
  if (scalarOf(schema) === "json" && schema.anyOf?.every(({ type }) => type))
    return { form: "union", members: schema.anyOf.map(scalarType) };
  const members = membersOf(schema)?.filter((member) => member !== null);
  if (!members?.every((member) => typeof member !== "object")) return scalar(scalarOf(schema));
  const type = schema["x-kubernetes-int-or-string"] ? undefined : schema.type?.replace("integer", "number");
  const values = new Set(members.filter((member) => !type || typeof member === type));
  return { form: "union", members: [...values].map((value) => ({ form: "literal", value })) };
}
