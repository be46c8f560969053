import type { Fields } from "kubewire/runtime";
import type { JsonSchemaNode } from "../json-schema.js";

/** How to get JSON Schema that says all that one library checks. */
export interface Library {
  /** The library's own options for writing JSON Schema. */
  libraryOptions?: Fields;
  /** Puts right a node of the result, for a library whose options cannot. */
  correct?: (node: JsonSchemaNode) => JsonSchemaNode;
}

/** The refusal for a schema that swaps a bad value for a good one. */
export const replacesBadValues = "the server refuses a bad value, and cannot replace it; use a default instead";

/** The refusal for a pipe of two schemas, of which JSON Schema shows only the first. */
export const pipesSchemas = "a CRD cannot hold a pipe of two schemas; write them as one, or as an intersection";
