import type { ObjectOf } from "kubewire/runtime";
import type {
  ApplyConfiguration,
  Frozen,
  ResourceWith,
  Stored,
  StoredObject,
} from "../../core/objects/object-types.js";
import type { EventType } from "../events.js";
import type { CachedAs, Narrowing, Selection, SharedInformer, Watchable } from "../caches/types.js";
import type { Logger } from "../logger.js";

/** Nothing, or when to be called again even if nothing changes. */
export type Outcome = { requeueAfterMs?: number | undefined } | undefined | void;

/** The options of a reconcile's `apply`. */
export interface ChildOptions {
  /** `false` sets no owner, for an object in another namespace or one that must outlive its owner. */
  owned?: boolean | undefined;
  /** Take over an existing object that someone else made and nothing controls. It is then deleted with its owner. */
  adopt?: boolean | undefined;
}

/** The options of `setStatus`. */
export interface StatusOptions {
  /** `false` leaves that field alone, for a kind where another controller sets it. */
  observedGeneration?: boolean | undefined;
}

/** The fields of a kind's status; `never` without the subresource. */
export type StatusOf<K extends ResourceWith> = "status" extends keyof K["subresources"]
  ? "status" extends keyof ObjectOf<K>
    ? unknown extends ObjectOf<K>["status"]
      ? Record<string, unknown>
      : Partial<NonNullable<ObjectOf<K>["status"]>>
    : never
  : never;

/** What `reconcile`, `cleanUp` and `onGone` all get as their second argument. */
export interface KeyContext {
  /** Aborts when leadership is lost, at the deadline of a shutdown, or after `timeoutMs`. */
  readonly signal: AbortSignal;
  /** 1 plus the number of failures in a row. */
  readonly attempt: number;
  /** Adds the controller and the key to each message. */
  readonly log: Logger;
}

/** What `reconcile` and `cleanUp` get as their second argument. */
export interface Context<K extends ResourceWith> extends KeyContext {
  /** Server-side apply of an object that this one owns, by default in its namespace. */
  apply<Child extends ResourceWith<"get" | "patch">>(
    kind: Child,
    object: ApplyConfiguration<ObjectOf<Child>>,
    options?: ChildOptions,
  ): Promise<Stored<Child>>;
  /** Sets all of this controller's fields in the status: one that it set before and now leaves out is removed. */
  setStatus(status: StatusOf<K>, options?: StatusOptions): Promise<void>;
  /** Records an Event in the background. `reason` is one word in CamelCase. */
  event(type: EventType, reason: string, message: string): void;
  /** Whether the server has a kind that was declared `optional`. When the kind appears, every object is reconciled. */
  isServed(kind: ResourceWith): boolean;
}

/** Makes the cluster match one object. The object is the cached one, and so is frozen. */
export type Reconciler<K extends ResourceWith, T = Stored<K>> = (
  object: Frozen<T>,
  context: Context<K>,
) => Outcome | Promise<Outcome>;

/** Whether a change wakes the controller. Only an update has `previous`. */
export type Filter<T> = (object: T, previous: T | undefined) => boolean;

/** A key as `keyOf` gives it, or the object itself. */
export type Target = string | { metadata: { name: string; namespace?: string | undefined } };

/** What a kind's informer holds, or a given informer. */
export type CachedIn<S> = S extends { getByKey(key: string): infer T }
  ? NonNullable<T>
  : S extends ResourceWith
    ? Frozen<Stored<S>>
    : never;

/** A kind, or one of the manager's informers. */
export type WatchSource = Watchable | Pick<SharedInformer<StoredObject>, "getByKey" | "hasSynced">;

/** An entry of `owns` that has options. */
export interface Owned<S> {
  /** A kind, or an informer from `manager.informer`. */
  source: S;
  /** Which changes to these objects wake the controller; by default all. */
  filter?: Filter<CachedIn<S>> | undefined;
  /** The kind's CRD may be missing, and may come and go. */
  optional?: boolean | undefined;
}

/** An entry of `watches`. */
export interface Watched<S> extends Owned<S> {
  /** Names the objects to reconcile. On an update it is called twice: for the new object, and for the old one. */
  keys(object: CachedIn<S>, other: CachedIn<S> | undefined): Target | undefined | readonly (Target | undefined)[];
}

/** A finalizer, which holds up a deletion until its clean-up is done. */
export interface Finalizer<K extends ResourceWith, T = Stored<K>> {
  /** Such as `example.com/dns`. It is added before the first reconcile. */
  name: string;
  /** Runs in place of `reconcile` during deletion. The finalizer stays if it throws or asks to be called again. */
  cleanUp: Reconciler<K, T>;
}

/** The options of `manager.controller`. */
export interface ControllerOptions<
  K extends ResourceWith,
  Owns extends readonly unknown[] = WatchSource[],
  Watches extends readonly unknown[] = WatchSource[],
  S = undefined,
  M = false,
  R = void,
>
  extends Selection, Narrowing<K, S, M, R> {
  /** Never runs twice at once for one object. Throw to be called again after a backoff. */
  reconcile: Reconciler<K, NoInfer<CachedAs<K, S, M, R>>>;
  /** For logs, metrics and the field manager; by default the kind's name in lower case. */
  name?: string | undefined;
  /** The kinds that `apply` makes. When someone else changes such an object, its owner is reconciled. */
  owns?: { readonly [Index in keyof Owns]: WatchSource | Owned<Owns[Index]> } | undefined;
  /** Other objects whose changes wake the controller. */
  watches?: { readonly [Index in keyof Watches]: Watched<Watches[Index]> } | undefined;
  /** Which changes to the object itself wake the controller. A deletion and a lost finalizer always do. */
  filter?: Filter<Frozen<NoInfer<CachedAs<K, S, M, R>>>> | undefined;
  /** Cleans up what the garbage collector cannot, such as things outside the cluster. */
  finalizer?: Finalizer<K, NoInfer<CachedAs<K, S, M, R>>> | undefined;
  /** Runs in place of `reconcile` for a key that has no object. */
  onGone?: ((key: string, context: KeyContext) => Outcome | Promise<Outcome>) | undefined;
  /** How many different objects are reconciled at once; 1 by default. */
  concurrency?: number | undefined;
  /** The wait after the `attempt`th failure in a row. By default it doubles from 50 ms to 30 seconds. */
  backoffMs?: ((attempt: number) => number) | undefined;
  /**
   * After a reconcile that succeeded and asked for no retry, deletes this controller's children that the reconcile did
   * not apply. It covers the kinds in `owns`. Off by default.
   */
  prune?: boolean | undefined;
  /** `false` says that the controller never calls `setStatus`, so its role gets no rights on the status. */
  setsStatus?: boolean | undefined;
  /**
   * After this long, a reconcile's signal aborts, the reconcile counts as failed, and its worker takes the next object.
   * The object's retry waits until the reconcile has returned. By default there is no limit.
   */
  timeoutMs?: number | undefined;
  /** A reconcile that runs longer than this is named in a warning, again and again; 30 seconds by default. */
  warnAfterMs?: number | undefined;
  /** The name under which the server records this controller's fields; by default `<manager>-<controller>`. */
  fieldManager?: string | undefined;
}

/** A declared controller. */
export interface Controller {
  /** Its name in logs and metrics. */
  readonly name: string;
  /** Asks for a reconcile, for a cause outside the cluster. It does nothing on a replica that does not reconcile the object. */
  enqueue(target: Target): void;
}
