import type { ListMeta, ObjectMeta, PartialObjectMetadata } from "kubewire/meta/v1";
import type { JsonValue, KindFacts, ObjectOf, Resource, ResourceFacts, Scope, Verb } from "kubewire/runtime";

/** Any kind: built-in, generated from a CRD, or discovered. */
export type AnyKind = KindFacts & {
  /** Whether a value's `apiVersion` and `kind` name this kind. */
  is(value: unknown): boolean;
  /** Writes an object of this kind as JSON text. */
  toJson(object: object): string;
  /** Reads an object of this kind from JSON text or its UTF-8 bytes. */
  fromJson(json: string | Uint8Array): object;
};

/** Any kind that has a REST path. */
export type AnyResource = AnyKind & ResourceFacts;

/** A list of verbs that has at least these. */
export interface HasVerbs<Verbs extends Verb> {
  /** Whether the list has a verb. */
  readonly includes: (verb: Verbs) => boolean;
}

/**
 * Any kind with these verbs, and optionally this scope. Generic code uses it to say what it needs:
 * `<K extends ResourceWith<"get" | "list", "Namespaced">>(kind: K) => client.resource(kind).list()`.
 */
export interface ResourceWith<Verbs extends Verb = never, In extends Scope = Scope>
  extends AnyKind, Omit<ResourceFacts, "verbs" | "allNamespacesVerbs" | "subresources"> {
  /** Whether its objects live in a namespace. */
  readonly scope: In;
  /** What the server can do with it. */
  readonly verbs: HasVerbs<Verbs>;
  /** The verbs that also work across all namespaces. */
  readonly allNamespacesVerbs: HasVerbs<[In] extends ["Namespaced"] ? Verbs & ("list" | "watch") : never>;
  /** Its subresources, of which generic code can rely on none. */
  readonly subresources: {};
}

/** What every object that the server keeps has. */
export interface StoredObject {
  /** The group and version, such as `apps/v1`. */
  apiVersion: string;
  /** The name of its kind, such as `Deployment`. */
  kind: string;
  /** Its metadata, in which the server has filled in `uid` and `resourceVersion`. */
  metadata: ObjectMeta & { name: string; uid: string; resourceVersion: string };
}

type InScope<K> = K extends { scope: "Namespaced" } ? { metadata: { namespace: string } } : unknown;

type WithDefaults<K> = K extends { "~stored"?: infer T } ? T : unknown;

/**
 * An object of the kind `K` as the server returns it, with its defaults: `Stored<typeof Pod>`.
 *
 * The type promises a `uid` and a `resourceVersion`, but the server leaves them out for what it does not store. A
 * dry-run create has no `resourceVersion`, and computed kinds such as metrics have neither.
 */
export type Stored<K extends ResourceWith> = WithDefaults<K> &
  ObjectOf<K> &
  StoredObject & { apiVersion: K["apiVersion"]; kind: K["kind"] } & InScope<K>;

/** An object of the kind `K` as `metadataOnly` returns it. */
export type StoredMetadata<K extends ResourceWith> = PartialObjectMetadata &
  StoredObject & { apiVersion: "meta.k8s.io/v1"; kind: "PartialObjectMetadata" } & InScope<K>;

/** An object that says what it is, as `tagged` gives and the server returns. */
export type TaggedObject =
  | { apiVersion: string; kind: string }
  | { apiVersion: string; kind: string; [key: string]: unknown };

/** What `list` returns, or one page of it. */
export interface ObjectList<T> {
  /** The group and version of the list. */
  apiVersion: string;
  /** The kind of the list, such as `PodList`. */
  kind: string;
  /** Has the `resourceVersion` to watch from, and `continue` if more pages follow. */
  metadata: ListMeta & { resourceVersion: string };
  /** The objects, each with its `apiVersion` and `kind`. */
  items: T[];
}

/** An object of a kind that has no bindings. */
export interface UntypedObject {
  /** The group and version, such as `apps/v1`. */
  apiVersion?: string | undefined;
  /** The name of its kind, such as `Deployment`. */
  kind?: string | undefined;
  /** Its name, namespace, labels and so on. */
  metadata?: ObjectMeta | undefined;
  [key: string]: unknown;
}

/** A kind found by discovery. */
export type UntypedResource = Resource<
  UntypedObject,
  ResourceFacts & { readonly singular: string; readonly shortNames: readonly string[] }
>;

/** Every field optional, at any depth. */
export type DeepPartial<T> = JsonValue extends T ? T : T extends object ? PartialFields<T> : T;

type PartialFields<T> = T extends readonly (infer Item)[]
  ? DeepPartial<Item>[]
  : { [Key in keyof T]?: DeepPartial<T[Key]> | undefined };

/** Changed fields, with `null` to remove one. An array is replaced whole. */
export type MergePatch<T> = JsonValue extends T
  ? T
  : T extends readonly unknown[]
    ? T
    : T extends object
      ? { [Key in keyof T]?: MergePatch<T[Key]> | null | undefined }
      : T;

/** Like a merge patch, but arrays merge by key and take directives such as `$patch`. */
export type StrategicPatch<T> = JsonValue extends T
  ? T
  : T extends readonly (infer Item)[]
    ? StrategicPatch<Item>[]
    : T extends object
      ? string extends keyof T
        ? { [key: string]: StrategicPatch<T[keyof T]> | null | undefined }
        : { [Key in keyof T]?: StrategicPatch<T[Key]> | null | undefined } & { [directive: `$${string}`]: unknown }
      : T;

/** One step of a JSON Patch (RFC 6902). `path` and `from` are JSON Pointers, such as `/spec/replicas`. */
export type JsonPatchOperation =
  | { op: "add" | "replace" | "test"; path: string; value: unknown }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; path: string; from: string };

/** Exactly one kind of patch. `Strategic` is `never` for custom resources, which the server cannot patch that way. */
export type Patch<T, Strategic = StrategicPatch<T>> =
  | { json: readonly JsonPatchOperation[]; merge?: never; strategic?: never }
  | { merge: MergePatch<T>; json?: never; strategic?: never }
  | { strategic: Strategic; json?: never; merge?: never };

/** The fields that a manager wants to own. */
export type ApplyConfiguration<T> = DeepPartial<T> & { metadata: { name: string } };

/** Unlike `readonly T[]`, it still passes for an array, so a frozen object passes for its kind's type. */
export interface FrozenArray<T> extends Array<T> {
  readonly [index: number]: T;
  readonly length: number;
  pop(this: never): T | undefined;
  push(this: never, ...items: T[]): number;
  reverse(this: never): T[];
  shift(this: never): T | undefined;
  sort(this: never, compare?: (a: T, b: T) => number): this;
  splice(this: never, start: number, count?: number, ...items: T[]): T[];
  unshift(this: never, ...items: T[]): number;
}

type FrozenValue<T> = JsonValue extends T
  ? T
  : T extends string | number | boolean | Uint8Array | ((...args: never[]) => unknown)
    ? T
    : T extends readonly unknown[]
      ? FrozenArray<FrozenValue<T[number]>>
      : Frozen<T>;

/** A cached object: read-only at every depth. `clone` gives a copy that can be changed. */
export type Frozen<T> = { readonly [Key in keyof T]: FrozenValue<T[Key]> };
