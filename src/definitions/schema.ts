import type { JsonObject, JsonValue, Scope } from "kubewire/runtime";
import { mapValues } from "../core/objects/values.js";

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
  "x-kubernetes-validations"?: Rule[];
  /** Never in a CRD. At the top of an aggregated API's kind: its server has a rule of its own for objects' names. */
  "x-kubewire-any-name"?: boolean;
}

/** A schema from an OpenAPI document, where it may refer to the document's definitions. */
export interface LinkedSchema extends Schema {
  /** The name of a definition. The keywords beside it are about the field, such as `nullable`. */
  $ref?: string;
  /** The server may hold values that `enum` does not list. */
  hasOtherMembers?: true;
  items?: LinkedSchema;
  properties?: Record<string, LinkedSchema>;
  additionalProperties?: LinkedSchema | boolean;
  allOf?: LinkedSchema[];
  anyOf?: LinkedSchema[];
  oneOf?: LinkedSchema[];
}

/** A CEL rule. */
export interface Rule {
  /** A CEL expression that must be true, such as `self.min <= self.max`. */
  rule: string;
  /** The error text when the rule fails. */
  message?: string;
  /** A CEL expression that gives the error text, in place of `message`. */
  messageExpression?: string;
  /** The error's reason, such as `FieldValueForbidden`; by default `FieldValueInvalid`. */
  reason?: string;
  /** The field that the error names, such as `.max`; by default the one that has the rule. */
  fieldPath?: string;
  /** Runs a rule with `oldSelf` on creation too. `oldSelf` is then an optional value. */
  optionalOldSelf?: boolean;
}

/** Where the `scale` subresource finds its values, such as `.spec.replicas`. */
export type ScalePaths = {
  /** Where the wanted number of replicas is, such as `.spec.replicas`. */
  readonly specReplicasPath: string;
  /** Where the actual number of replicas is, such as `.status.replicas`. */
  readonly statusReplicasPath: string;
  /** Where the pods' label selector is, as text. A HorizontalPodAutoscaler needs it. */
  readonly labelSelectorPath?: string;
};

/** What `kubewire/schema` needs of a kind. Every kind from `kubewire crd` has it. */
export interface SchemaFacts {
  /** The kind's group and version. */
  readonly apiVersion: string;
  /** The kind's name. */
  readonly kind: string;
  /** Whether objects live in a namespace. */
  readonly scope: Scope;
  /** The kind's subresources by name, such as `status`. */
  readonly subresources: { readonly [name: string]: unknown };
  /** Set if the kind has the `scale` subresource. */
  readonly scalePaths?: ScalePaths;
  /** This version's OpenAPI schema, from the CRD. */
  readonly schema: JsonObject;
}

/** A custom kind whose objects have the type `T`. */
export type CustomKind<T> = SchemaFacts & { toJson(object: T): string };

/** A copy with `change` applied to the schema and to every schema below it. */
export function mapSchema(root: Schema, change: (node: Schema) => Schema): Schema {
  const below = (child: Schema): Schema => mapSchema(child, change);
  const node = { ...change(root) };
  for (const key of ["items", "not", "additionalProperties"] as const)
    if (typeof node[key] === "object") node[key] = below(node[key]);
  for (const key of ["allOf", "anyOf", "oneOf"] as const) if (node[key]) node[key] = node[key].map(below);
  if (node.properties) node.properties = mapValues(node.properties, below);
  return node;
}
