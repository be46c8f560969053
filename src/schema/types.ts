import type { Key } from "../runtime/path.js";
import type { JsonObject, JsonValue, Scope } from "../runtime/types.js";

/** The keywords that a CRD's OpenAPI schema may use. */
export interface Schema {
  type?: "object" | "array" | "string" | "integer" | "number" | "boolean";
  description?: string;
  nullable?: boolean;
  default?: JsonValue;
  enum?: JsonValue[];
  format?: string;
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  minProperties?: number;
  maxProperties?: number;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  not?: Schema;
  "x-kubernetes-int-or-string"?: boolean;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-embedded-resource"?: boolean;
  "x-kubernetes-list-type"?: "atomic" | "set" | "map";
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-map-type"?: "atomic" | "granular";
  "x-kubernetes-validations"?: { rule: string; message?: string }[];
}

/** Where the `scale` subresource finds its values, such as `.spec.replicas`. */
export type ScalePaths = {
  readonly specReplicasPath: string;
  readonly statusReplicasPath: string;
  readonly labelSelectorPath?: string;
};

/** What `kubewire/schema` needs of a kind. Every kind from `kubewire crd` has it. */
export interface SchemaFacts {
  readonly apiVersion: string;
  readonly kind: string;
  readonly scope: Scope;
  readonly subresources: { readonly [name: string]: unknown };
  readonly scalePaths?: ScalePaths;
  readonly schema: JsonObject;
}

/** A custom kind whose objects have the type `T`. */
export type CustomKind<T> = SchemaFacts & { toJson(object: T): string };

export type { Key };

export interface Place {
  /** Such as `spec.ports[0].name`; empty for the object itself. */
  path: string;
  /** The same path, step by step. */
  keys: Key[];
}

export type IssueCode =
  | "type"
  | "required"
  | "enum"
  | "bounds"
  | "format"
  | "pattern"
  | "logic"
  | "duplicate"
  | "invalid"
  | "unknown-field";

/** A reason for which the server would refuse the object. The message never holds the value. */
export interface Issue extends Place {
  code: IssueCode;
  message: string;
}

/** A CEL rule that applies to the value at the path, and that only the server can evaluate. */
export interface UncheckedRule extends Place {
  rule: string;
  message?: string;
}

export interface Verdict {
  issues: Issue[];
  unchecked: UncheckedRule[];
}
