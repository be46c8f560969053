import type { JsonValue, Scope, Subresource, Verb } from "kubewire/runtime";
import type { Lifecycle } from "../../definitions/catalog.js";

// What is committed under protos/ and swagger/: names, numbers, types and rules.

/** What a field's comment says, apart from its prose. */
export interface FieldMarkers {
  optional?: true;
  required?: true;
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
  /** A map whose values are pointers. */
  pointerValues?: true;
  omitempty?: true;
  omitzero?: true;
  /** The full name of the enumeration that it, or each of its elements, is. */
  enumeration?: string;
}

/** Why something cannot be bound exactly. */
export interface Obstacle {
  /** The Go type at fault. Absent if the fault is in the field or the message that has the obstacle. */
  subject?: string;
  /** Completes a sentence that starts with the subject, such as "has its own JSON form". */
  reason: string;
}

/** A Go field that JSON shows, but that has no protobuf field to match. Its `type` is empty if that is unknown. */
export interface JsonOnlyField extends FieldFacts {
  obstacle: Obstacle;
}

/** What client-gen looks at in a type that is marked `+genclient`. */
export interface ClientFacts {
  /** Such as `genclient:nonNamespaced`. */
  markers: string[];
  /** The struct has a field called Status. */
  hasStatus?: true;
}

export interface MessageFacts {
  /** Inlines TypeMeta, and so is a kind. */
  typeMeta?: true;
  /** Only if `AddKnownTypeWithName` gives it a name besides its own: all its names. One that cannot be read is empty. */
  kindNames?: string[];
  /** A Go slice or map that protobuf wraps in a message. */
  wrapper?: true;
  /** Has its own MarshalJSON or MarshalText. */
  customJson?: true;
  /** Has its own IsZero, which `omitzero` asks. */
  customZero?: true;
  /** Why its bytes are not what go-to-protobuf's usual marshallers write. */
  customProtobuf?: string;
  /** Why its Go fields are unknown. */
  opaque?: string;
  jsonOnly?: JsonOnlyField[];
  deprecated?: true;
  lifecycle?: Lifecycle;
  client?: ClientFacts;
  /** The fields of the .proto. */
  fields: FieldFacts[];
}

export interface PackageFacts {
  /** The protobuf package, such as `k8s.io.api.apps.v1`. */
  package: string;
  /** The Go package, such as `k8s.io/api/apps/v1`. */
  importPath: string;
  /** The API group and version; absent for a package of helper types. */
  group?: string;
  version?: string;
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
