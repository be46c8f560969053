import type { JsonValue, Scope, Subresource, Verb } from "kubewire/runtime";
import type { Lifecycle } from "../../definitions/catalog.js";

// What is committed under protos/ and swagger/: names, numbers, types and rules.

/** What a field's comment says, apart from its prose. */
export interface FieldMarkers {
  optional?: true;
  default?: JsonValue;
  listType?: "atomic" | "set" | "map";
  listMapKeys?: string[];
  featureGates?: string[];
  /** Declarative validation, such as `maxItems=32`. */
  tags?: string[];
  deprecated?: true;
}

/** A named string type that has constants. */
export interface EnumerationFacts {
  /** Marked `+enum`: the server takes no other value. */
  closed?: true;
  values: string[];
}

export interface FieldFacts extends FieldMarkers {
  number: number;
  name: string;
  /** A protobuf scalar, or a message's full name. For a map, the value's; keys are always strings. */
  type: string;
  label?: "repeated" | "map";
  /** The JSON name. Absent, like the rest, where Go has no field with this number. */
  json?: string;
  inline?: true;
  pointer?: true;
  omitempty?: true;
  omitzero?: true;
  /** The full name of the enumeration that it, or each of its elements, is. */
  enumeration?: string;
}

export interface MessageFacts {
  /** Inlines TypeMeta, and so is a kind. */
  typeMeta?: true;
  /** Has its own MarshalJSON. */
  customJson?: true;
  /** A Go slice that protobuf wraps in a message. */
  slice?: true;
  /** JSON names of Go fields that have no protobuf field. */
  jsonOnly?: string[];
  deprecated?: true;
  lifecycle?: Lifecycle;
  fields: FieldFacts[];
}

export interface PackageFacts {
  package: string;
  /** Such as `api/apps/v1`. */
  folder: string;
  /** The API group; absent for the few packages of helper types. */
  group?: string;
  messages: Record<string, MessageFacts>;
  enumerations: Record<string, EnumerationFacts>;
}

/** Upstream's prose, by a message's full name, or that and a field's proto name. Never committed. */
export type Descriptions = Map<string, string>;

export interface ResourceRow {
  group: string;
  version: string;
  kind: string;
  listKind?: string;
  plural: string;
  scope: Scope;
  verbs: Verb[];
  allNamespacesVerbs: Verb[];
  contentTypes: string[];
  subresources: Record<string, Subresource>;
}

export interface DefinitionFacts {
  /** Each as `<apiVersion> <kind>`. */
  kinds?: string[];
  required?: string[];
  properties: string[];
}

export interface SwaggerFacts {
  resources: ResourceRow[];
  definitions: Record<string, DefinitionFacts>;
}
