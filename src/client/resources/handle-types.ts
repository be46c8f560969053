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

/** A change that a watch reports. */
export interface ChangeEvent<T> {
  /** What happened. An object that starts or stops matching the selector is also `ADDED` or `DELETED`. */
  type: "ADDED" | "MODIFIED" | "DELETED";
  /** The object after the change, or its last state if it was deleted. */
  object: T;
}

/** Tells how far a watch has come while nothing that it shows has changed. */
export interface BookmarkEvent {
  /** Tells a bookmark from a change. */
  type: "BOOKMARK";
  /** Holds only the version that the watch has reached. */
  object: {
    /** The watched kind's `apiVersion`. */
    apiVersion: string;
    /** The watched kind's name. */
    kind: string;
    /** The version, and at the end of a streaming list the annotation that `isInitialEventsEnd` looks for. */
    metadata: { resourceVersion: string; annotations?: Record<string, string> };
  };
}

/** A running watch. Iterate over it with `for await`. */
export interface Watch<Event> extends Stream<Event> {
  /** The version from which a new watch would continue; undefined until the existing objects have all been yielded. */
  readonly resourceVersion: string | undefined;
}

/** What a handle's `sync` reports as it lists and watches. */
export type Progress<T> =
  /** The events from here to `synced` are all the objects that exist. After another `begin`, discard them. */
  | { type: "begin" }
  | { type: "events"; events: (ChangeEvent<T> | BookmarkEvent)[] }
  | { type: "synced"; version: string }
  /** The server has accepted a watch. */
  | { type: "connected" }
  | ({ type: "retry"; isRoutine: boolean } & options.WatchRetry);

/** What every handle has: the kind and the namespace that its requests go to. */
export interface Handle<K extends ResourceWith = AnyResource> {
  /** The kind that was passed to `client.resource`. */
  readonly kind: K;
  /** Undefined for a cluster-scoped kind, and across all namespaces. */
  readonly namespace: string | undefined;
}

/** The methods of a handle whose kind has the verb `get`. */
export interface Getter<Out> {
  /** Reads one object. If it does not exist, throws an error that `isNotFound` recognises. */
  get(name: string, options?: options.GetOptions): Promise<Out>;
  /** Like `get`, but gives `undefined` for an object that does not exist. */
  getIfExists(name: string, options?: options.GetOptions): Promise<Out | undefined>;
}

/** The methods of a handle whose kind has the verb `list`. */
export interface Lister<Out> {
  /** Every matching object, as of one moment. */
  list(options?: options.ListOptions): Promise<ObjectList<Out>>;
  /**
   * Every matching object, 500 at a time by default. Throws an `ExpiredError` if the loop takes too long for the
   * server.
   */
  pages(options?: options.PageOptions): AsyncGenerator<ObjectList<Out>, void>;
}

/** The methods of a handle whose kind has the verb `watch`. */
export interface Watcher<Out> {
  /**
   * Yields each existing object as `ADDED`, and then the changes. It reconnects by itself, until it is stopped or meets
   * an error that a retry cannot fix. It backs off for up to 30 seconds between attempts. `stop()` ends it quietly, and
   * an aborted `signal` throws its reason.
   *
   * It throws an `ExpiredError` when it may have missed changes: on 410, after five connections in a row that the
   * server closed at once, when a streaming list is cut off, and when etcd was restored to a time before the watch's
   * version. To detect a restore, a watch that stays silent after a lost connection lists one item.
   */
  watch(options?: options.WatchOptions & { bookmarks?: false; sendInitialEvents?: false }): Watch<ChangeEvent<Out>>;
  /** Yields the existing objects and the changes, and also `BOOKMARK` events. */
  watch(options: options.WatchOptions): Watch<ChangeEvent<Out> | BookmarkEvent>;
  /** What informers are built on: a watch that lists again whenever it has missed changes. */
  sync(options: options.SyncOptions, signal: AbortSignal): AsyncIterable<Progress<Out>>;
}

/** Any handle that can list and watch objects of the type `T`. */
export interface ListWatcher<T extends StoredObject> extends Handle<ResourceWith>, Lister<T>, Watcher<T> {
  /** Set where a selection leaves out some labels. */
  readonly lacksLabels?: boolean;
}

/** The method of a handle that waits for one object. */
export interface Waiter<Out> {
  /**
   * Watches an object, which need not exist yet, and gives it once `condition` holds. Throws what `condition` throws,
   * or a `WaitTimeoutError`. It keeps waiting through lost connections and deletions.
   */
  waitFor(name: string, condition: (object: Out) => unknown, options?: options.WaitOptions): Promise<Out>;
}

/** One column of a `Table`. */
export interface TableColumn {
  /** The heading, such as `Age`. */
  name: string;
  /** An OpenAPI type, or `date`. */
  type: string;
  /** A hint on how to show the cells. `name` marks the column of the objects' names. */
  format: string;
  /** What the column shows. */
  description: string;
  /** Above 0, `kubectl get` shows the column only with `-o wide`. */
  priority: number;
}

/** One object in a `Table`. */
export interface TableRow {
  /** One value for each column. */
  cells: JsonValue[];
  /** The object that the row shows, with only its metadata. */
  object: { metadata: StoredObject["metadata"] };
}

/** Objects in the columns that `kubectl get` shows. */
export interface Table {
  /** Holds the `resourceVersion` at which the objects were listed. */
  metadata: ListMeta;
  /** The columns, in the order of each row's `cells`. */
  columnDefinitions: TableColumn[];
  /** One row for each object. */
  rows: TableRow[];
}

/** The method of a handle that lists as a table. */
export interface TableReader {
  /** The matching objects in the server's own columns, as `kubectl get` shows them. */
  table(options?: options.ListOptions): Promise<Table>;
}

/** The method of a handle on pods, services or nodes that reaches their own HTTP servers. */
export interface Proxier {
  /**
   * Sends a request to a pod, a service or a node through the API server, and gives its reply, whatever the status. The
   * `Response` holds the whole body. Only the API server's own refusal is an `ApiError`. The path may not have a `.` or
   * `..` segment. A text body is sent as `text/plain` by default.
   */
  proxy(name: string, path: string, options?: options.ProxyOptions): Promise<Response>;
}

/** The method of a handle whose kind has the verb `create`. */
export interface Creator<In, Out> {
  /**
   * Creates an object, and gives it as stored. If the name is taken, throws an error that `isAlreadyExists` recognises.
   */
  create(object: In, options?: options.WriteOptions): Promise<Out>;
}

/** The method of a handle whose kind has the verb `update`. */
export interface Replacer<In, Out> {
  /**
   * Overwrites the whole object. Fails with a conflict if the object has a `resourceVersion` that is out of date.
   *
   * The object is sent as protobuf if it has `$unknown` or bytes under `$raw`, or if its JSON exceeds the server's
   * limit of 3 MiB. The server then checks no field names. `create` and `update` do the same.
   *
   * JSON shows bytes that are not UTF-8 as U+FFFD. So if an object that was read as JSON contains U+FFFD, the client
   * first gets the stored object. If the write would destroy such bytes, it throws an `EncodeError`. `update` and
   * `apply` make the same check.
   */
  replace(object: In & IsWhole, options?: options.WriteOptions): Promise<Out>;
}

/** The method of a handle whose kind has the verbs `get` and `update`. */
export interface Updater<In, Out> {
  /** Reads, changes and replaces, starting over on a conflict. `change` edits its argument or returns a new object. */
  update(
    name: string,
    change: (current: Out) => In | void | Promise<In | void>,
    options?: options.UpdateOptions,
  ): Promise<Out>;
}

/** The methods of a handle whose kind has the verb `patch`. */
export interface Patcher<In, Out, Strategic = objects.StrategicPatch<In>> {
  /** Changes part of an object, by a `{ merge }`, `{ json }` or `{ strategic }` patch, and gives the result. */
  patch(name: string, patch: objects.Patch<In, Strategic>, options?: options.WriteOptions): Promise<Out>;
  /**
   * Server-side apply: creates the object or sets the given fields. Fields that this `fieldManager` applied before and
   * now leaves out are removed.
   *
   * In a few cases the server alone would keep such a field or refuse the apply, so the client adds these rules:
   *
   * - A Secret's `stringData` is sent as `data`, because the server tracks only `data`.
   * - An applied field becomes yours alone if `kubectl apply`, or a plain write of the same field manager, also set it.
   * - An emptied map or list of a custom kind is stored empty, where the server would refuse it as `null`.
   * - An apply still works after the CRD has dropped a version that `managedFields` names.
   *
   * Only these cases can take further requests. A dry run gives the same result as the real apply.
   */
  apply(object: objects.ApplyConfiguration<In>, options: options.ApplyOptions): Promise<Out>;
}

/** The method of a handle whose kind has the verb `delete`. */
export interface Deleter<Out> {
  /** Deletes an object. Gives a Status, or the object itself if it is still being finalized or its kind reports it. */
  delete(name: string, options?: options.DeleteObjectOptions): Promise<Out | (Status & { kind: "Status" })>;
}

/** The method of a handle whose kind has the verb `deletecollection`. */
export interface CollectionDeleter<Out> {
  /** Deletes every matching object, and gives them. Needs a selector, or `all: true`. */
  deleteCollection(options: options.DeleteCollectionOptions): Promise<Out[]>;
}

/** The method of a handle on pods that evicts them. */
export interface Evicter {
  /** Deletes a pod unless a disruption budget forbids it, which `isTooManyRequests` recognises. */
  evict(name: string, options?: options.DeleteOptions): Promise<void>;
}

/** The method of a handle on pods that a scheduler uses. */
export interface Binder {
  /** Assigns a pod to a node. */
  bind(name: string, nodeName: string, options?: options.WriteOptions): Promise<void>;
}

/** The result of `createToken`. The token is in `status.token`. */
export type IssuedToken = TokenRequest & { status: { token: string; expirationTimestamp: string } };

/** The method of a handle on service accounts that issues tokens. */
export interface TokenIssuer {
  /** Issues a short-lived token for a service account, as `kubectl create token` does. */
  createToken(name: string, spec?: TokenRequestSpec, options?: options.WriteOptions): Promise<IssuedToken>;
}

/** The methods of a handle on pods that read logs. */
export interface LogReader {
  /** A container's log, as pieces of text. */
  logs(name: string, options?: options.LogOptions): Stream<string>;
  /** A container's log, line by line, without the line breaks. A line of over 16 million characters is split. */
  logLines(name: string, options?: options.LogOptions): Stream<string>;
}

// Each of these conditional types distributes over `K`, so generic code can use the methods that its constraint promises.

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

/** A handle that reads only each object's metadata, across all namespaces. */
export type AllNamespacesMetadataClient<K extends ResourceWith> = Handle<K> &
  Lister<StoredMetadata<K>> &
  IfEverywhere<K, "watch", Watcher<StoredMetadata<K>>>;

/** An object of which only the fields in `S` were read, with those that identify it. */
export type StoredSelection<K extends ResourceWith, S> = Picked<Stored<K>, S> & Identity<K> & IsSelected;

type Identity<K extends ResourceWith> = Pick<Stored<K>, "apiVersion" | "kind"> & {
  /** The fields that identify an object are read whatever is selected. */
  metadata: { name: string; uid: string; resourceVersion: string } & (K extends { scope: "Namespaced" }
    ? { namespace: string }
    : unknown);
};

/** A handle that reads only some fields of each object. */
export type SelectedClient<K extends ResourceWith, S> = Handle<K> &
  Lister<StoredSelection<K, S>> &
  IfVerbs<K, "watch", Watcher<StoredSelection<K, S>>>;

/** The method of a handle that reads only some fields. */
export interface Selecter<K extends ResourceWith, CanGet extends boolean> {
  /**
   * A read-only handle for some fields: `{ status: { phase: true } }`, or `{ metadata: { managedFields: false } }`.
   *
   * In a map, a selection names keys. A level that holds only exclusions keeps all its other fields. The objects always
   * have `apiVersion`, `kind`, and the `name`, `namespace`, `uid` and `resourceVersion` in `metadata`. They are marked
   * with `$selected`, so `replace` and `apply` refuse them. `create` accepts them.
   *
   * A misspelt field does not compile, and throws a `KubewireError` at run time. A discovered kind does not know its
   * fields, so the handle fetches the server's schema on its first read, and reports a misspelt field to `onWarning`.
   */
  select<const S extends Selection<ObjectOf<K>>>(
    selection: S & Known<S, ObjectOf<K>>,
  ): SelectedClient<K, S> & (CanGet extends true ? IfVerbs<K, "get", Getter<StoredSelection<K, S>>> : unknown);
}

/** The subresources that are read and written as objects. */
type ObjectSubresource<K extends ResourceWith> = Exclude<
  keyof K["subresources"] & string,
  "attach" | "binding" | "eviction" | "exec" | "log" | "portforward" | "proxy" | "token"
>;

/** A `Scale` as the server gives it, with its `spec` and `status`. */
export type StoredScale = Scale & StoredObject & { spec: object; status: object };

type SubresourceFacts<K extends ResourceWith, Name> = K["subresources"][Name & keyof K["subresources"]];

/** A handle on a subresource that is read and written as an object, such as `status` or `scale`. */
export type SubresourceClient<K extends ResourceWith, Name extends string> = Name extends "scale"
  ? ObjectMethods<K, SubresourceFacts<K, Name>, Scale, StoredScale>
  : ObjectMethods<K, SubresourceFacts<K, Name>, ObjectOf<K>, Stored<K>>;

type SubresourceMethods<K extends ResourceWith> = {
  /** A handle on a subresource by its name, such as a pod's `resize`. */
  subresource<Name extends ObjectSubresource<K>>(name: Name): SubresourceClient<K, Name>;
} & IfSubresource<
  K,
  "status",
  {
    /** Reads and writes the status, which other writes ignore. */
    readonly status: SubresourceClient<K, "status">;
  }
> &
  IfSubresource<
    K,
    "scale",
    {
      /** Reads and writes the number of replicas, as a `Scale`. */
      readonly scale: SubresourceClient<K, "scale">;
    }
  > &
  IfSubresource<K, "eviction", Evicter> &
  IfSubresource<K, "binding", Binder> &
  IfSubresource<K, "token", TokenIssuer> &
  IfSubresource<K, "log", LogReader> &
  IfSubresource<K, "proxy", Proxier> &
  IfSubresource<K, "exec", Executor> &
  IfSubresource<K, "attach", Attacher> &
  IfSubresource<K, "portforward", PortForwarder>;

type IfNamespaced<K, Methods> = K extends { scope: "Cluster" } ? unknown : Methods;

type Relocatable<K extends ResourceWith> = IfNamespaced<
  K,
  {
    /** A handle on the same kind in another namespace. */
    inNamespace(namespace: string): ResourceClient<K>;
  }
>;

interface MetadataReader<Reader> {
  /**
   * A read-only handle that gets only the metadata of each object from the server. `replace` and `apply` refuse its
   * objects.
   */
  metadataOnly(): Reader;
}

/** Reviews are answered, not stored, so they come back without a name or a uid. */
type Created<K extends ResourceWith, Kept> = K extends { verbs: HasVerbs<"get"> } ? Kept : ReturnType<K["fromJson"]>;

/** A kind in one namespace, or a cluster-scoped kind: `ResourceClient<typeof Pod>`. */
export type ResourceClient<K extends ResourceWith> = Handle<K> &
  Relocatable<K> &
  ObjectMethods<K, K, ObjectOf<K>, Stored<K>> &
  IfVerbs<K, "list", Lister<Stored<K>> & TableReader & MetadataReader<MetadataClient<K>> & Selecter<K, true>> &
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
    Lister<Stored<K>> & TableReader & MetadataReader<AllNamespacesMetadataClient<K>> & Selecter<K, false>
  > &
  IfEverywhere<K, "watch", Watcher<Stored<K>>>;
