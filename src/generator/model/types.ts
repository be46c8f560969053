import type { JsonValue, KindFacts, ResourceFacts } from "kubewire/runtime";
import type { Lifecycle } from "../../definitions/catalog.js";
import type { FieldMarkers } from "../read/facts.js";

/** Everything that the emitters know. Protos, swagger and CRDs all end here. */
export interface Model {
  /** The subcommand that owns the output; it leaves the other subcommands' files alone. */
  command: "generate" | "crd" | "api";
  /** Names the input in each file's header, such as "Kubernetes 1.36.0". */
  source: string;
  /** Whose text the descriptions are, if the header must say so. */
  credit?: string;
  /** Set for built-in kinds, such as `1.36.0`. */
  release?: string;
  modules: Module[];
  /** kubewire's own modules, where `modules` refer to them. They are imported from the package, and not emitted. */
  imported?: Module[];
  /** What the bindings lack, and why. The command prints each on a line. */
  warnings?: string[];
  /** The paths of modules whose source could not be read this time. An earlier run's files for them are kept. */
  unavailable?: string[];
}

/** One group and version. */
export interface Module {
  /** `<group>/<version>`: where the module goes, without extension. */
  path: string;
  declarations: Declaration[];
}

export type Declaration = Struct | Alias;

interface Named {
  /** An identifier that starts with a capital letter and is unique in its module. */
  name: string;
  description?: string | undefined;
  deprecated?: boolean | undefined;
}

export interface Struct extends Named {
  form: "struct";
  fields: Field[];
  /** The type of the values under other keys, for an object that keeps unknown fields. */
  rest?: Type;
  /** The name of a struct in the same module that has the fields which this one does not name. */
  refines?: string;
  /** Its objects fit at least one of these. */
  variants?: Variant[] | undefined;
  /** Whether it, and every struct in it, has a protobuf codec. All its fields then have `wire`. */
  protobuf?: boolean;
  /** Makes it a kind. The emitter adds `apiVersion` and `kind` to the type; they are not among `fields`. */
  kind?: KindInfo;
}

/** Fields of a struct that are set together, and those that then are not. */
export interface Variant {
  present: string[];
  absent: string[];
}

export interface Alias extends Named {
  form: "alias";
  type: Type;
  /** `type` refers to a generated type, which the module exports under this name too. No type refers to this one. */
  isSecondName?: boolean;
  /** For a union of strings. Its type takes any other string too; a `closed` one's server does not. */
  enumeration?: { closed: boolean };
  /** For a message that JSON shows as one of its fields: the runtime's codec, and the types that it takes. */
  codec?: { name: "OneOrList" | "BooleanOr" | "WrappedList" | "WrappedMap"; members: Type[] };
}

export interface KindInfo {
  facts: KindFacts | Omit<ResourceFacts, "list">;
  /** The name of the struct, in the same module, that lists this kind. */
  list?: string;
  /** The name of the struct that describes an object once the server has filled in its defaults. */
  stored?: string | undefined;
  lifecycle?: Lifecycle | undefined;
  /** Gives it the fact `catalog`: the schemas of its type and of all that it holds, for `validate`. */
  hasCatalog?: true;
  /** More facts, emitted with literal types. */
  extraFacts?: Record<string, JsonValue>;
  /** An OpenAPI schema, emitted without its descriptions as the fact `schema`, with the type `JsonObject`. */
  schema?: JsonValue;
}

export interface Field extends Omit<FieldMarkers, "optional" | "required" | "default"> {
  /** The JSON name; for an inlined struct, the proto's. */
  name: string;
  type: Type;
  required: boolean;
  /** Upstream says that a write must have it, which can hold for a field that JSON leaves out when it is empty. */
  mustBeGiven?: boolean;
  description?: string | undefined;
  /** What the server fills in. */
  default?: JsonValue | undefined;
  wire?: Wire;
}

/** How Go holds a field, which decides what each encoding shows of it. */
export interface Wire {
  /** 0 for a field that only JSON has. Its struct then has no protobuf codec. */
  number: number;
  /** Nil is distinct from zero. */
  pointer: boolean;
  /** What JSON does with nil, or with the zero of a field that is no pointer. */
  whenZero: "omit" | "show" | "empty-list";
  /** A nested message whose fields JSON shows in the parent. */
  inline: boolean;
  /** With `omit`: the tag is `omitzero` alone, so JSON shows empty bytes, lists and maps that are not nil. */
  showsEmpty?: true;
}

/** Types that the runtime knows by name. */
export type Scalar =
  | "string"
  | "boolean"
  | "int32"
  | "int64"
  | "uint32"
  | "uint64"
  | "double"
  | "bytes"
  | "time"
  | "microTime"
  | "duration"
  | "quantity"
  | "intOrString"
  /** Any JSON value. */
  | "json"
  /** JSON or CBOR inside protobuf. */
  | "rawExtension"
  /** JSON inside Go's runtime.Unknown. */
  | "runtimeUnknown"
  | "fieldsV1"
  /** A list of strings that protobuf wraps in a message. */
  | "stringList";

export interface Reference {
  form: "reference";
  /** A module's path; one that is not among the model's `modules` is imported from kubewire itself. */
  module: string;
  name: string;
  /** It is imported from kubewire itself, even if the model has a module with the same path. */
  isBuiltIn?: true;
}

export type Type =
  | { form: "scalar"; scalar: Scalar; enumeration?: Reference }
  | Reference
  | { form: "list"; item: Type }
  | { form: "map"; value: Type }
  | { form: "nullable"; type: Type }
  | { form: "literal"; value: string | number | boolean }
  | { form: "union"; members: Type[] };
