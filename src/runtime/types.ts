/** RFC 3339 text. The server keeps whole seconds, in UTC. */
export type Time = string;

/** RFC 3339 text. The server keeps microseconds, in UTC. Both codecs cut a longer fraction to six digits. */
export type MicroTime = string;

/** Go's duration text, such as `1m30s`. */
export type Duration = string;

/**
 * An amount such as `"250m"` or `"1.5Gi"`. Built-in kinds always read as a string; a number is accepted on input.
 * `toProtobuf` writes Go's canonical form, so `0.5` becomes `"500m"`.
 */
export type Quantity = string | number;

/** A number or text, such as the port `8080` or `"http"`, or the share `"25%"`. `80` and `"80"` stay distinct. */
export type IntOrString = number | string;

/** Bytes as padded base64. */
export type Base64 = string;

/** Anything that JSON can hold. */
export type JsonValue = null | boolean | number | string | JsonValue[] | JsonObject;

/** A JSON object. A key whose value is `undefined` counts as absent. */
export interface JsonObject {
  [key: string]: JsonValue | undefined;
}

/** A verb, in the words of API discovery. */
export type Verb = "create" | "delete" | "deletecollection" | "get" | "list" | "patch" | "update" | "watch";

/** Whether a kind's objects live in a namespace. */
export type Scope = "Namespaced" | "Cluster";

/** What names a kind. */
export interface KindFacts {
  /** The group and version, such as `apps/v1`. For the core group it is the version alone. */
  readonly apiVersion: string;
  /** The API group, such as `apps`. It is empty for the core group. */
  readonly group: string;
  /** The version, such as `v1`. */
  readonly version: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** Set on Status, the option kinds and the like, which the server sends and takes under any `apiVersion`. */
  readonly unversioned?: true;
  /** Set on WatchEvent, whose objects carry no `apiVersion` or `kind`. */
  readonly anonymous?: true;
  /** Set on list kinds. */
  readonly isList?: true;
  /** Set on built-in kinds: the Kubernetes release that the bindings were generated from, such as `1.36.0`. */
  readonly release?: string;
}

/** A path below an object's own, such as `status` or `scale`. */
export interface Subresource {
  /** The group and version of the objects that it takes and gives. */
  readonly apiVersion: string;
  /** The kind of the objects that it takes and gives, which may differ from its parent's. */
  readonly kind: string;
  /** What the server can do with it. */
  readonly verbs: readonly Verb[];
}

/** What the API server does with a kind that has a REST path. */
export interface ResourceFacts extends KindFacts {
  /** The name in URLs and RBAC rules, such as `deployments`. */
  readonly plural: string;
  /** Whether its objects live in a namespace. */
  readonly scope: Scope;
  /** What the server can do with it. */
  readonly verbs: readonly Verb[];
  /** The verbs of a namespaced resource that also work across all namespaces. */
  readonly allNamespacesVerbs: readonly Verb[];
  /** The media types in which the server can answer. */
  readonly contentTypes: readonly string[];
  /** Its subresources, such as `status`, by name. */
  readonly subresources: { readonly [name: string]: Subresource };
  /** The list kind's name; absent where the resource cannot be listed. */
  readonly listKind?: string;
  /** The list kind itself. */
  readonly list?: Kind;
}

/** An object that says what it is, as far as its kind is known to. */
export type Typed<T, F extends KindFacts> = F extends { anonymous: true }
  ? T
  : F extends { unversioned: true }
    ? T & { kind: F["kind"] }
    : string extends F["kind"]
      ? T
      : T & { apiVersion: F["apiVersion"]; kind: F["kind"] };

/** The JSON codec of a kind. */
export interface JsonCodec<T, Read = T> {
  /**
   * Reads JSON text or its UTF-8 bytes. Throws a `DecodeError` on bad JSON or another kind. It does not check the types
   * of fields. A list's `items: null` becomes `[]`. An object that was saved with `JSON.stringify` gets the digits of
   * its large integers back.
   */
  fromJson(json: string | Uint8Array): Read;
  /** For kubewire's own layers: checks a parsed value, which came from `text` or from its key `under`. */
  adopt(value: unknown, text?: string, under?: string): Read;
  /**
   * Writes JSON text, with `apiVersion` and `kind`. Values are left for the server to judge, and `$unknown` stays in
   * place for `fromJson` to read. Throws an `EncodeError` on what JSON would silently change: `NaN`, a `Map`, an invalid
   * `Date`, `undefined` in an array, a class's getter, or a large integer that has lost its digits.
   */
  toJson(object: T): string;
}

/** Options of `fromProtobuf` and `toProtobuf`. */
export interface ProtobufOptions {
  /** `false` for the message alone, as it is inside another message. By default it has the API server's envelope. */
  envelope?: boolean | undefined;
}

/** The protobuf codec of a kind. */
export interface ProtobufCodec<T, Read = T> {
  // Each method has two signatures, so that it can also be passed to an array's `map`, which adds an index.
  /** Reads bytes with or without the envelope. Without it, nothing in them says which kind they are. */
  fromProtobuf(bytes: Uint8Array, options: ProtobufOptions | undefined): Read;
  /**
   * Reads bytes as the API server sends them, envelope included. Throws a `DecodeError` on anything else. As in the
   * server's JSON, a byte that is not UTF-8 reads as U+FFFD, and CBOR in a `RawExtension` reads as JSON.
   */
  fromProtobuf(bytes: Uint8Array): Read;
  /** Writes the bytes that Go writes, with or without the envelope. */
  toProtobuf(object: T, options: ProtobufOptions | undefined): Uint8Array<ArrayBuffer>;
  /** Writes the bytes that Go writes. Throws an `EncodeError` on a wrong value or an unknown key. */
  toProtobuf(object: T): Uint8Array<ArrayBuffer>;
}

/** The protobuf codec of a message that is not a kind, such as `PodSpec`. Such a message never has an envelope. */
export interface MessageCodec<T> {
  /** Reads the message's bytes. Throws a `DecodeError` if they are truncated or corrupt. */
  fromProtobuf(bytes: Uint8Array): T;
  /** Writes the bytes that Go writes. Throws an `EncodeError` on a wrong value or an unknown key. */
  toProtobuf(message: T): Uint8Array<ArrayBuffer>;
}

/** The type guard of a kind. */
export interface KindGuard<Read> {
  /** Whether a value's `apiVersion` and `kind` name this kind. */
  is(value: unknown): value is Read;
}

/** A kind: its facts, a type guard and the JSON codec. Custom kinds have no more than this. */
export type Kind<T extends object = object, F extends KindFacts = KindFacts> = F &
  JsonCodec<T, Typed<T, F>> &
  KindGuard<Typed<T, F>>;

/** A built-in kind, which also has a protobuf codec. */
export type ProtobufKind<T extends object = object, F extends KindFacts = KindFacts> = Kind<T, F> &
  ProtobufCodec<T, Typed<T, F>>;

/** A kind with a REST path. */
export type Resource<T extends object = object, F extends ResourceFacts = ResourceFacts> = Kind<T, F>;

/** The object type of a kind: `ObjectOf<typeof Pod>` is `Pod`. */
export type ObjectOf<K extends { toJson(object: never): string }> = Parameters<K["toJson"]>[0];

/** An object of the kind `K` that has its `apiVersion` and `kind`, as `tagged` gives. */
export type Tagged<K extends KindFacts & { toJson(object: never): string }> = ObjectOf<K> & {
  /** The kind's group and version. */
  apiVersion: K["apiVersion"];
  /** The kind's name. */
  kind: K["kind"];
};
