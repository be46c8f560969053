// The public types of a manager's informers.
import type { ObjectOf } from "kubewire/runtime";
import type { StoredSelection } from "../../client/resources/handle-types.js";
import type { ResourceWith, Stored, StoredMetadata, StoredObject } from "../../core/objects/object-types.js";
import type { Selectors } from "../../core/objects/selectors.js";
import type { Informer } from "../../informer/informer.js";
import type { Known } from "../../select/types.js";

/** A kind that can be listed and watched, such as `Pod`. */
export type Watchable = ResourceWith<"list" | "watch">;

/** An informer that the manager starts and stops. */
export interface SharedInformer<T> extends Omit<Informer<T>, "start" | "stop" | "done" | "byIndex"> {
  /** Whether the server has the kind. It is false only while the CRD of an `optional` kind is missing. */
  readonly isServed: boolean;
}

/** Which objects of a kind are watched. */
export interface Selection extends Selectors {
  /** The one namespace to watch; by default the manager's. */
  namespace?: string | undefined;
  /** The namespaces to watch, in place of `namespace`. */
  namespaces?: readonly string[] | undefined;
  /**
   * The kind's CRD may be missing, and may come and go. While it is missing, the informer is empty. A new CRD is
   * noticed within five seconds. Without this option, a missing CRD stops the manager.
   */
  optional?: boolean | undefined;
}

/** What is read of each object, before any `transform`. `S` is the selection, and `M` is `metadataOnly`. */
export type ReadAs<K extends ResourceWith, S, M> = [M] extends [true]
  ? StoredMetadata<K>
  : [S] extends [undefined]
    ? Stored<K>
    : StoredSelection<K, S>;

/** What is cached of each object. `R` is what the `transform` returns. */
export type CachedAs<K extends ResourceWith, S, M, R> = [R] extends [StoredObject] ? R : ReadAs<K, S, M>;

/** The options that cache less than whole objects. The fields that a controller itself needs are always kept. */
export interface Narrowing<K extends ResourceWith, S, M, R> {
  /** Reads only these fields, as a handle's `select` does. */
  select?: (S & Known<S, ObjectOf<K>>) | undefined;
  /** Asks the server for only the metadata. */
  metadataOnly?: M | undefined;
  /** Edits each object, or returns another, before it is cached. Only callers with the same function share an informer. */
  transform?: ((object: NoInfer<ReadAs<K, S, M>>) => R) | undefined;
}

/** The options of `manager.informer`, apart from `select` and `metadataOnly`. */
export interface SharedInformerOptions<T> extends Selection {
  /** Edits each object before it is cached. Only callers with the same function share an informer. */
  transform?: ((object: T) => void) | undefined;
  /** With `shards`, caches every object even if a controller reconciles or owns the kind. A webhook may need that. */
  allShards?: boolean | undefined;
}
