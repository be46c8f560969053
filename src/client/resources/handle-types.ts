// The types of resource handles. A method exists only where the kind's facts say that the server has it.
import type { TokenRequest, TokenRequestSpec } from "kubewire/authentication/v1";
import type { Scale } from "kubewire/autoscaling/v1";
import type { ListMeta, Status } from "kubewire/meta/v1";
import type { JsonValue, ObjectOf, Verb } from "kubewire/runtime";
import type { Stream } from "../../core/async/abort.js";
import type {
  AnyResource,
  HasVerbs,
  ObjectList,
  ResourceWith,
  Stored,
  StoredMetadata,
  StoredObject,
} from "../../core/objects/object-types.js";
import type { IsSelected, IsWhole, Known, Picked, Selection } from "../../select/types.js";
import type { Attacher, Executor, PortForwarder } from "../pods/types.js";
import type * as objects from "../../core/objects/object-types.js";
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

export interface Handle<K extends ResourceWith = AnyResource> {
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
export interface ListWatcher<T extends StoredObject> extends Handle<ResourceWith>, Lister<T>, Watcher<T> {
  /** Set where a selection leaves out some labels. */
  readonly lacksLabels?: boolean;
}

export interface Waiter<Out> {
  /**
   * Watches an object, which need not exist yet, and gives it once `condition` holds. Throws what `condition` throws, or
   * a `WaitTimeoutError`.
   */
  waitFor(name: string, condition: (object: Out) => unknown, options?: options.WaitOptions): Promise<Out>;
}

export interface TableColumn {
  name: string;
  /** An OpenAPI type, or `date`. */
  type: string;
  format: string;
  description: string;
  /** Above 0, `kubectl get` shows the column only with `-o wide`. */
  priority: number;
}

export interface TableRow {
  /** One for each column. */
  cells: JsonValue[];
  object: { metadata: StoredObject["metadata"] };
}

export interface Table {
  metadata: ListMeta;
  columnDefinitions: TableColumn[];
  rows: TableRow[];
}

export interface TableReader {
  /** The matching objects in the server's own columns, as `kubectl get` shows them. */
  table(options?: options.ListOptions): Promise<Table>;
}

export interface Proxier {
  /** Sends a request to a pod, a service or a node through the API server, and gives its reply, whatever the status. */
  proxy(name: string, path: string, options?: options.ProxyOptions): Promise<Response>;
}

export interface Creator<In, Out> {
  create(object: In, options?: options.WriteOptions): Promise<Out>;
}

export interface Replacer<In, Out> {
  /** Fails with a conflict if the object has a `resourceVersion` and that is out of date. */
  replace(object: In & IsWhole, options?: options.WriteOptions): Promise<Out>;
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
  delete(name: string, options?: options.DeleteObjectOptions): Promise<Out | (Status & { kind: "Status" })>;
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

// Each test distributes over `K`. That is what lets generic code use the methods that its constraint promises.

type IfVerbs<K, Verbs extends Verb, Methods> = K extends { verbs: HasVerbs<Verbs> } ? Methods : unknown;

type IfEverywhere<K, Verbs extends Verb, Methods> = K extends { allNamespacesVerbs: HasVerbs<Verbs> }
  ? Methods
  : unknown;

type IfSubresource<K, Name, Methods> = K extends { subresources: infer All }
  ? Name extends keyof All
    ? Methods
    : unknown
  : unknown;

/** A discovered kind may be built in. */
type StrategicFor<K extends ResourceWith, In> = K extends { toProtobuf: unknown }
  ? objects.StrategicPatch<In>
  : string extends K["kind"]
    ? objects.StrategicPatch<In>
    : never;

/** `Facts` has the verbs: a kind, or one of its subresources. */
type ObjectMethods<K extends ResourceWith, Facts, In, Out> = IfVerbs<Facts, "get", Getter<Out>> &
  IfVerbs<Facts, "update", Replacer<In, Out>> &
  IfVerbs<Facts, "get" | "update", Updater<In, Out>> &
  IfVerbs<Facts, "patch", Patcher<In, Out, StrategicFor<K, In>>>;

/** A handle that reads only each object's metadata. */
export type MetadataClient<K extends ResourceWith> = Handle<K> &
  IfVerbs<K, "get", Getter<StoredMetadata<K>>> &
  Lister<StoredMetadata<K>> &
  IfVerbs<K, "watch", Watcher<StoredMetadata<K>>>;

export type AllNamespacesMetadataClient<K extends ResourceWith> = Handle<K> &
  Lister<StoredMetadata<K>> &
  IfEverywhere<K, "watch", Watcher<StoredMetadata<K>>>;

/** An object of which only the fields in `S` were read, with those that identify it. */
export type StoredSelection<K extends ResourceWith, S> = Picked<Stored<K>, S> & Identity<K> & IsSelected;

type Identity<K extends ResourceWith> = Pick<Stored<K>, "apiVersion" | "kind"> & {
  metadata: { name: string; uid: string; resourceVersion: string } & (K extends { scope: "Namespaced" }
    ? { namespace: string }
    : unknown);
};

/** A handle that reads only some fields of each object. */
export type SelectedClient<K extends ResourceWith, S> = Handle<K> &
  Lister<StoredSelection<K, S>> &
  IfVerbs<K, "watch", Watcher<StoredSelection<K, S>>>;

export interface Selecter<K extends ResourceWith, CanGet extends boolean> {
  /** A read-only handle for some fields: `{ status: { phase: true } }`, or `{ metadata: { managedFields: false } }`. */
  select<const S extends Selection<ObjectOf<K>>>(
    selection: S & Known<S, ObjectOf<K>>,
  ): SelectedClient<K, S> & (CanGet extends true ? IfVerbs<K, "get", Getter<StoredSelection<K, S>>> : unknown);
}

/** The subresources that are read and written as objects. */
type ObjectSubresource<K extends ResourceWith> = Exclude<
  keyof K["subresources"] & string,
  "attach" | "binding" | "eviction" | "exec" | "log" | "portforward" | "proxy" | "token"
>;

export type StoredScale = Scale & StoredObject & { spec: object; status: object };

type SubresourceFacts<K extends ResourceWith, Name> = K["subresources"][Name & keyof K["subresources"]];

export type SubresourceClient<K extends ResourceWith, Name extends string> = Name extends "scale"
  ? ObjectMethods<K, SubresourceFacts<K, Name>, Scale, StoredScale>
  : ObjectMethods<K, SubresourceFacts<K, Name>, ObjectOf<K>, Stored<K>>;

type SubresourceMethods<K extends ResourceWith> = {
  subresource<Name extends ObjectSubresource<K>>(name: Name): SubresourceClient<K, Name>;
} & IfSubresource<K, "status", { readonly status: SubresourceClient<K, "status"> }> &
  IfSubresource<K, "scale", { readonly scale: SubresourceClient<K, "scale"> }> &
  IfSubresource<K, "eviction", Evicter> &
  IfSubresource<K, "binding", Binder> &
  IfSubresource<K, "token", TokenIssuer> &
  IfSubresource<K, "log", LogReader> &
  IfSubresource<K, "proxy", Proxier> &
  IfSubresource<K, "exec", Executor> &
  IfSubresource<K, "attach", Attacher> &
  IfSubresource<K, "portforward", PortForwarder>;

type IfNamespaced<K, Methods> = K extends { scope: "Cluster" } ? unknown : Methods;

type Relocatable<K extends ResourceWith> = IfNamespaced<K, { inNamespace(namespace: string): ResourceClient<K> }>;

/** Reviews are answered, not stored, so they come back without a name or a uid. */
type Created<K extends ResourceWith, Kept> = K extends { verbs: HasVerbs<"get"> } ? Kept : ReturnType<K["fromJson"]>;

/** A kind in one namespace, or a cluster-scoped kind: `ResourceClient<typeof Pod>`. */
export type ResourceClient<K extends ResourceWith> = Handle<K> &
  Relocatable<K> &
  ObjectMethods<K, K, ObjectOf<K>, Stored<K>> &
  IfVerbs<K, "list", Lister<Stored<K>> & TableReader & { metadataOnly(): MetadataClient<K> } & Selecter<K, true>> &
  IfVerbs<K, "watch", Watcher<Stored<K>> & Waiter<Stored<K>>> &
  SubresourceMethods<K> &
  IfVerbs<K, "create", Creator<ObjectOf<K>, Created<K, Stored<K>>>> &
  IfVerbs<K, "delete", Deleter<Stored<K>>> &
  IfVerbs<K, "deletecollection", CollectionDeleter<Stored<K>>>;

/** A namespaced kind across all namespaces. */
export type AllNamespacesClient<K extends ResourceWith> = Handle<K> &
  Relocatable<K> &
  IfEverywhere<
    K,
    "list",
    Lister<Stored<K>> & TableReader & { metadataOnly(): AllNamespacesMetadataClient<K> } & Selecter<K, false>
  > &
  IfEverywhere<K, "watch", Watcher<Stored<K>>>;
