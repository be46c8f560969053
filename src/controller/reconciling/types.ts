import type { ObjectOf } from "kubewire/runtime";
import type {
  ApplyConfiguration,
  Frozen,
  ResourceWith,
  Stored,
  StoredObject,
} from "../../core/objects/object-types.js";
import type { EventType } from "../events.js";
import type { Selection, SharedInformer, Watchable } from "../informers.js";
import type { Logger } from "../logger.js";

/** Nothing, or when to be called again even if nothing changes. */
export type Outcome = { requeueAfterMs?: number | undefined } | undefined | void;

export interface ChildOptions {
  /** `false` sets no owner, for an object in another namespace or one that must outlive its owner. */
  owned?: boolean | undefined;
  /** Take over an existing object that someone else made and nothing controls. It is then deleted with its owner. */
  adopt?: boolean | undefined;
}

export interface StatusOptions {
  /** `false` leaves the field alone, where another controller answers for it. */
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

export interface KeyContext {
  /** Aborts when leadership is lost, or at the deadline of a shutdown. */
  readonly signal: AbortSignal;
  /** 1 plus the failures in a row. */
  readonly attempt: number;
  /** Adds the controller and the key to each message. */
  readonly log: Logger;
}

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
}

export type Reconciler<K extends ResourceWith> = (
  object: Frozen<Stored<K>>,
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

export interface Owned<S> {
  source: S;
  filter?: Filter<CachedIn<S>> | undefined;
}

export interface Watched<S> extends Owned<S> {
  /** Which objects to reconcile. On an update it gets the new state and then the old, each with the other. */
  keys(object: CachedIn<S>, other: CachedIn<S> | undefined): Target | undefined | readonly (Target | undefined)[];
}

export interface Finalizer<K extends ResourceWith> {
  /** Such as `example.com/dns`. It is added before the first reconcile. */
  name: string;
  /** Runs in place of `reconcile` during deletion. The finalizer stays if it throws or asks to be called again. */
  cleanUp: Reconciler<K>;
}

export interface ControllerOptions<
  K extends ResourceWith,
  Owns extends readonly unknown[] = WatchSource[],
  Watches extends readonly unknown[] = WatchSource[],
> extends Selection {
  /** Never runs twice at once for one object. Throw to be called again after a backoff. */
  reconcile: Reconciler<K>;
  /** For logs and metrics; by default the kind's, in lower case. */
  name?: string | undefined;
  /** What `apply` makes. A change to one of them wakes its owner. */
  owns?: { readonly [Index in keyof Owns]: WatchSource | Owned<Owns[Index]> } | undefined;
  watches?: { readonly [Index in keyof Watches]: Watched<Watches[Index]> } | undefined;
  /** For changes to the object itself. A deletion always passes. */
  filter?: Filter<Frozen<Stored<K>>> | undefined;
  finalizer?: Finalizer<K> | undefined;
  /** Runs in place of `reconcile` for a key that has no object. */
  onGone?: ((key: string, context: KeyContext) => Outcome | Promise<Outcome>) | undefined;
  /** How many different objects are reconciled at once; 1 by default. */
  concurrency?: number | undefined;
  /** The wait after the `attempt`th failure in a row. By default it doubles from 50 ms to 30 seconds. */
  backoffMs?: ((attempt: number) => number) | undefined;
  /** By default the manager's name. */
  fieldManager?: string | undefined;
}

export interface Controller {
  readonly name: string;
  /** Asks for a reconcile, for a cause outside the cluster. It does nothing while the controller is not running. */
  enqueue(target: Target): void;
}
