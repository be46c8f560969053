import { integer, list, object, open, string } from "./support.js";

const field = (schema: object) => object({ spec: schema });
const embedded = { type: "object", "x-kubernetes-embedded-resource": true };

/** Schemas that the API server refuses, each with what we must say of it. */
export const notStructural: [cause: string, root: object][] = [
  ["needs a type", field({ description: "untyped" })],
  ["needs a type", field(list({}))],
  ["must have type: object", string],
  ["cannot be a map", { type: "object", additionalProperties: string }],
  ["an array must have items", field({ type: "array" })],
  ["must be one schema", field(list([string]))],
  ["both properties and additionalProperties", field(object({ a: string }, { additionalProperties: false }))],
  ["type cannot be used inside", field({ ...open, oneOf: [string, integer] })],
  ["default cannot be used inside", field(object({ a: string }, { not: { properties: { a: { default: "" } } } }))],
  ["must also be specified outside", object({}, { anyOf: [{ properties: { a: { minLength: 1 } } }] })],
  ["only name and generateName", object({ metadata: object({ labels: { type: "object" } }) })],
  ["kind must have type: string", object({ kind: integer })],
  ["an embedded resource needs properties", field(embedded)],
  ["cannot preserve unknown fields", field({ ...open, "x-kubernetes-int-or-string": true })],
  ["is not supported", field({ ...string, $ref: "#/definitions/a" })],
  ["cannot be true", field(list(string, { uniqueItems: true }))],
  ["not a valid RE2 pattern", field({ ...string, pattern: "^(?!a)" })],
  ["need each other", field(list(object({}), { "x-kubernetes-list-type": "map" }))],
];
