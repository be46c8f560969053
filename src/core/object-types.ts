import type { ListMeta, ObjectMeta, PartialObjectMetadata } from "kubewire/meta/v1";
import type { JsonValue, KindFacts, ObjectOf, Resource, ResourceFacts } from "kubewire/runtime";

/** Any kind: built-in, generated from a CRD, or discovered. */
export type AnyKind = KindFacts & {
  is(value: unknown): boolean;
  toJson(object: never): string;
  fromJson(json: string | Uint8Array): object;
};

/** Any kind that has a REST path. */
export type AnyResource = AnyKind & ResourceFacts;

/** What every object that the server keeps has. */
export interface StoredObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { name: string; uid: string; resourceVersion: string };
}

type InScope<K extends AnyResource> = K["scope"] extends "Namespaced" ? { metadata: { namespace: string } } : unknown;

/** An object of the kind `K` as the server returns it: `Stored<typeof Pod>`. */
export type Stored<K extends AnyResource> = ObjectOf<K> &
  StoredObject & { apiVersion: K["apiVersion"]; kind: K["kind"] } & InScope<K>;

export type StoredMetadata<K extends AnyResource> = Required<PartialObjectMetadata> & StoredObject & InScope<K>;

export interface ObjectList<T> {
  apiVersion: string;
  kind: string;
  metadata: ListMeta & { resourceVersion: string };
  items: T[];
}

export interface UntypedObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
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
  : { [Key in keyof T]?: DeepPartial<T[Key]> };

/** Changed fields, with `null` to remove one. An array is replaced whole. */
export type MergePatch<T> = JsonValue extends T
  ? T
  : T extends readonly unknown[]
    ? T
    : T extends object
      ? { [Key in keyof T]?: MergePatch<T[Key]> | null }
      : T;

/** Like a merge patch, but arrays merge by key and take directives such as `$patch`. */
export type StrategicPatch<T> = JsonValue extends T
  ? T
  : T extends readonly (infer Item)[]
    ? StrategicPatch<Item>[]
    : T extends object
      ? string extends keyof T
        ? { [key: string]: StrategicPatch<T[keyof T]> | null | undefined }
        : { [Key in keyof T]?: StrategicPatch<T[Key]> | null } & { [directive: `$${string}`]: unknown }
      : T;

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
