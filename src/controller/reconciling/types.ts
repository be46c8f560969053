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

/**
 * What a reconcile returns: nothing, or when to be called again even if nothing changes. A controller's own writes do
 * not wake it, so return `{ requeueAfterMs: 0 }` to go on to a next phase.
 */
export type Outcome = { requeueAfterMs?: number | undefined } | undefined | void;

/** The options of a reconcile's `apply`. */
export interface ChildOptions {
  /**
   * `false` sets no owner, for an object in another namespace or one that must outlive its owner. It also skips the
   * check of who made the object. An apply to someone else's object then uses the field manager `<fieldManager>-guest`,
   * so that the object is never mistaken for this controller's own.
   */
  owned?: boolean | undefined;
  /** Take over an existing object that someone else made and nothing controls. It is then deleted with its owner. */
  adopt?: boolean | undefined;
}

/** The options of `setStatus`. */
export interface StatusOptions {
  /** `false` leaves that field alone, for a kind where another controller sets it. On a Pod, the kubelet does. */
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
  /**
   * Creates or updates a child with a forced server-side apply, and returns the stored object. The reconciled object
   * becomes the child's controller. A field that an earlier apply set, and this one leaves out, is removed. If the
   * cache in `owns` shows that nothing would change, no request is sent.
   *
   * The namespace is the owner's by default. If the owner is cluster-scoped, a namespaced child must name its
   * namespace.
   *
   * It throws in these cases:
   *
   * - Someone else made an object of that name, or another object controls it. The error is a `NameTakenError`. An
   *   earlier owner with the same kind and name does not count as another.
   * - The informer in `owns` would not see the child. The error names the label, the field or the namespace.
   * - The owner is namespaced, and the child is in another namespace or is cluster-scoped.
   * - The owner was deleted during the reconcile. The reconcile then ends quietly, and orphaned children stay orphans.
   * - The context's `signal` has aborted.
   */
  apply<Child extends ResourceWith<"get" | "patch">>(
    kind: Child,
    object: ApplyConfiguration<ObjectOf<Child>>,
    options?: ChildOptions,
  ): Promise<Stored<Child>>;
  /**
   * Sets all of this controller's fields in the status. A field that it set before and now leaves out is removed, and
   * other controllers' fields stay. It fills in `observedGeneration`, if the status has that field.
   *
   * The write does not cause another reconcile. To go on to a next phase, return `{ requeueAfterMs: 0 }`.
   *
   * If someone else has changed the status since the object was read, it throws a conflict, and the reconcile is
   * retried. It sends nothing if nothing would change, if the object is gone, or once `signal` has aborted.
   */
  setStatus(status: StatusOf<K>, options?: StatusOptions): Promise<void>;
  /**
   * Records an Event in the background. `reason` is one word in CamelCase. A failure is only logged.
   *
   * Repeats raise the `count` of one Event. For each object and reason, 25 writes go through, and then one every five
   * minutes. A message is cut at 1,024 characters.
   */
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
  /**
   * Names the objects to reconcile. On an update it is called twice, for the new object and for the old one, so that
   * both sets of objects are reconciled.
   */
  keys(object: CachedIn<S>, other: CachedIn<S> | undefined): Target | undefined | readonly (Target | undefined)[];
}

/**
 * A finalizer, which holds up a deletion until its clean-up is done.
 *
 * If someone removes the finalizer, as `kubectl replace` does, it is put back. If the object is deleted before that,
 * `cleanUp` still runs, and is given up after ten failures.
 *
 * An object that stops matching the controller's selectors keeps the finalizer. To clean up after such objects, the
 * manager also watches the names and finalizers of all objects of the kind.
 *
 * If another controller set a finalizer of the same name, on an object that this controller leaves out, the clean-up is
 * left to that other controller.
 */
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
  /**
   * Makes the cluster match one object. It never runs twice at once for one object, and does not run for an object that
   * is being deleted. Throw to be called again after a backoff.
   */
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
  /**
   * Runs in place of `reconcile` for a key that has no object. The object was deleted, or no longer matches a selector.
   */
  onGone?: ((key: string, context: KeyContext) => Outcome | Promise<Outcome>) | undefined;
  /** How many different objects are reconciled at once; 1 by default. */
  concurrency?: number | undefined;
  /** The wait after the `attempt`th failure in a row. By default it doubles from 50 ms to 30 seconds. */
  backoffMs?: ((attempt: number) => number) | undefined;
  /**
   * After a reconcile that succeeded and returned no `requeueAfterMs`, deletes this controller's children that the
   * reconcile did not apply. It covers the kinds in `owns`. Off by default.
   *
   * If the owner was edited during the reconcile, it is reconciled again before anything is deleted.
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
  /**
   * The name under which the server records this controller's fields; by default `<manager>-<controller>`. If you
   * rename the manager or the controller, give the old value here.
   *
   * To replace another operator, give its field manager here, or as the manager's `name`. That operator's fields in
   * statuses and children then become this controller's, even those written with plain updates.
   */
  fieldManager?: string | undefined;
}

/** A declared controller. */
export interface Controller {
  /** Its name in logs and metrics. */
  readonly name: string;
  /** Asks for a reconcile, for a cause outside the cluster. It does nothing on a replica that does not reconcile the object. */
  enqueue(target: Target): void;
}
