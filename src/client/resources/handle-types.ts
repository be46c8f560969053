// The types of resource handles. A method exists only where the kind's facts say that the server has it.
import type { TokenRequest, TokenRequestSpec } from "kubewire/authentication/v1";
import type { Scale } from "kubewire/autoscaling/v1";
import type { Status } from "kubewire/meta/v1";
import type { ObjectOf } from "kubewire/runtime";
import type { Stream } from "../../core/abort.js";
import type { AnyResource, ObjectList, Stored, StoredMetadata, StoredObject } from "../../core/object-types.js";
import type * as objects from "../../core/object-types.js";
import type * as options from "./options.js";

export interface ChangeEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: T;
}

export interface BookmarkEvent {
  type: "BOOKMARK";
  object: {
    apiVersion: string;
    kind: string;
    metadata: { resourceVersion: string; annotations?: Record<string, string> };
  };
}

export interface Watch<Event> extends Stream<Event> {
  /** Where a new watch would take over; undefined until the existing objects have all been yielded. */
  readonly resourceVersion: string | undefined;
}

/** What following a collection brings. */
export type Progress<T> =
  /** The events from here to `synced` are all the objects that exist. Another `begin` voids them. */
  | { type: "begin" }
  | { type: "events"; events: (ChangeEvent<T> | BookmarkEvent)[] }
  | { type: "synced"; version: string }
  /** The server has accepted a watch. */
  | { type: "connected" }
  | ({ type: "retry"; isRoutine: boolean } & options.WatchRetry);

export interface Handle<K extends AnyResource = AnyResource> {
  readonly kind: K;
  /** Undefined for a cluster-scoped kind, and across all namespaces. */
  readonly namespace: string | undefined;
}

export interface Getter<Out> {
  get(name: string, options?: options.GetOptions): Promise<Out>;
  /** Like `get`, but gives `undefined` for an object that does not exist. */
  getIfExists(name: string, options?: options.GetOptions): Promise<Out | undefined>;
}

export interface Lister<Out> {
  /** Every matching object, as of one moment. */
  list(options?: options.ListOptions): Promise<ObjectList<Out>>;
  /** The same, 500 at a time by default. Throws an `ExpiredError` if the server forgets that moment. */
  pages(options?: options.PageOptions): AsyncGenerator<ObjectList<Out>, void>;
}

export interface Watcher<Out> {
  /** Yields changes, and reconnects, until it is stopped or meets an error that waiting cannot mend. */
  watch(options?: options.WatchOptions & { bookmarks?: false; sendInitialEvents?: false }): Watch<ChangeEvent<Out>>;
  watch(options: options.WatchOptions): Watch<ChangeEvent<Out> | BookmarkEvent>;
  /** What informers are built on: a watch that lists again whenever it has lost track. */
  sync(options: options.SyncOptions, signal: AbortSignal): AsyncIterable<Progress<Out>>;
}

/** Any handle that can list and watch objects of the type `T`. */
export interface ListWatcher<T extends StoredObject> extends Handle, Lister<T>, Watcher<T> {}

export interface Creator<In, Out> {
  create(object: In, options?: options.WriteOptions): Promise<Out>;
}

export interface Replacer<In, Out> {
  /** Fails with a conflict if the object has a `resourceVersion` and that is out of date. */
  replace(object: In, options?: options.WriteOptions): Promise<Out>;
}

export interface Updater<In, Out> {
  /** Reads, changes and replaces, starting over on a conflict. `change` edits its argument or returns a new object. */
  update(
    name: string,
    change: (current: Out) => In | void | Promise<In | void>,
    options?: options.UpdateOptions,
  ): Promise<Out>;
}

export interface Patcher<In, Out, Strategic = objects.StrategicPatch<In>> {
  patch(name: string, patch: objects.Patch<In, Strategic>, options?: options.WriteOptions): Promise<Out>;
  /** Server-side apply. */
  apply(object: objects.ApplyConfiguration<In>, options: options.ApplyOptions): Promise<Out>;
}

export interface Deleter<Out> {
  /** Gives the object if it lingers or if its kind reports it, otherwise a Status. */
  delete(name: string, options?: options.DeleteOptions): Promise<Out | (Status & { kind: "Status" })>;
}

export interface CollectionDeleter<Out> {
  /** Gives the objects that matched. */
  deleteCollection(options: options.DeleteCollectionOptions): Promise<Out[]>;
}

export interface Evicter {
  /** Deletes a pod unless a disruption budget forbids it, which `isTooManyRequests` recognises. */
  evict(name: string, options?: options.DeleteOptions): Promise<void>;
}

export interface Binder {
  /** Assigns a pod to a node. */
  bind(name: string, nodeName: string, options?: options.WriteOptions): Promise<void>;
}

export type IssuedToken = TokenRequest & { status: { token: string; expirationTimestamp: string } };

export interface TokenIssuer {
  createToken(name: string, spec?: TokenRequestSpec, options?: options.WriteOptions): Promise<IssuedToken>;
}

export interface LogReader {
  /** A container's log, as pieces of text. */
  logs(name: string, options?: options.LogOptions): Stream<string>;
  /** The same, line by line, without the line breaks. */
  logLines(name: string, options?: options.LogOptions): Stream<string>;
}

type If<Needed, Available, Methods> = [Needed] extends [Available] ? Methods : unknown;

type VerbOf<K extends AnyResource> = K["verbs"][number];

/** A discovered kind may be built in. */
type StrategicFor<K extends AnyResource, In> = K extends { toProtobuf: unknown }
  ? objects.StrategicPatch<In>
  : string extends K["kind"]
    ? objects.StrategicPatch<In>
    : never;

type ObjectMethods<K extends AnyResource, Verbs, In, Out> = If<"get", Verbs, Getter<Out>> &
  If<"update", Verbs, Replacer<In, Out>> &
  If<"get" | "update", Verbs, Updater<In, Out>> &
  If<"patch", Verbs, Patcher<In, Out, StrategicFor<K, In>>>;

type CollectionMethods<Verbs, Out> = If<"list", Verbs, Lister<Out>> & If<"watch", Verbs, Watcher<Out>>;

type MetadataMethods<K extends AnyResource, Verbs> = If<
  "list",
  Verbs,
  {
    /** A handle that reads only each object's metadata. */
    metadataOnly(): Handle<K> &
      If<"get", Verbs, Getter<StoredMetadata<K>>> &
      CollectionMethods<Verbs, StoredMetadata<K>>;
  }
>;

type SubresourceName<K extends AnyResource> = keyof K["subresources"] & string;

/** The subresources that are read and written as objects. */
type ObjectSubresource<K extends AnyResource> = Exclude<
  SubresourceName<K>,
  "attach" | "binding" | "eviction" | "exec" | "log" | "portforward" | "proxy" | "token"
>;

export type SubresourceClient<K extends AnyResource, Name extends string> = Name extends "scale"
  ? ObjectMethods<K, K["subresources"][Name]["verbs"][number], Scale, Required<Scale> & StoredObject>
  : ObjectMethods<K, K["subresources"][Name]["verbs"][number], ObjectOf<K>, Stored<K>>;

type SubresourceMethods<K extends AnyResource, Names = SubresourceName<K>> = {
  subresource<Name extends ObjectSubresource<K>>(name: Name): SubresourceClient<K, Name>;
} & If<"status", Names, { readonly status: SubresourceClient<K, "status"> }> &
  If<"scale", Names, { readonly scale: SubresourceClient<K, "scale"> }> &
  If<"eviction", Names, Evicter> &
  If<"binding", Names, Binder> &
  If<"token", Names, TokenIssuer> &
  If<"log", Names, LogReader>;

type Relocatable<K extends AnyResource> = If<
  "Namespaced",
  K["scope"],
  { inNamespace(namespace: string): ResourceClient<K> }
>;

/** Reviews are answered, not stored, so they come back without a name or a uid. */
type Created<K extends AnyResource> = "get" extends VerbOf<K> ? Stored<K> : ReturnType<K["fromJson"]>;

/** A kind in one namespace, or a cluster-scoped kind: `ResourceClient<typeof Pod>`. */
export type ResourceClient<K extends AnyResource> = Handle<K> &
  Relocatable<K> &
  ObjectMethods<K, VerbOf<K>, ObjectOf<K>, Stored<K>> &
  CollectionMethods<VerbOf<K>, Stored<K>> &
  MetadataMethods<K, VerbOf<K>> &
  SubresourceMethods<K> &
  If<"create", VerbOf<K>, Creator<ObjectOf<K>, Created<K>>> &
  If<"delete", VerbOf<K>, Deleter<Stored<K>>> &
  If<"deletecollection", VerbOf<K>, CollectionDeleter<Stored<K>>>;

/** A namespaced kind across all namespaces. */
export type AllNamespacesClient<K extends AnyResource> = Handle<K> &
  Relocatable<K> &
  CollectionMethods<K["allNamespacesVerbs"][number], Stored<K>> &
  MetadataMethods<K, K["allNamespacesVerbs"][number]>;
