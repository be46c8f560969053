import type { StoredObject, TaggedObject, UntypedObject } from "../../core/objects/object-types.js";
import type { Difference } from "../../core/objects/values.js";
import type { ApplyOptions } from "../resources/options.js";

export type { Difference };

/** YAML or JSON, as text or bytes, or objects. */
export type Manifest = string | Uint8Array | readonly TaggedObject[];

/** An object of any kind that has a name. */
export type ManifestObject = UntypedObject & { apiVersion: string; kind: string; metadata: { name: string } };

/** The options of `applyManifest` and `diffManifest`. */
export interface ManifestOptions extends ApplyOptions {
  /** For namespaced objects that name none, and for the record that `prune` keeps; by default the client's. */
  namespace?: string | undefined;
  /** What errors call the manifest. */
  fileName?: string | undefined;
  /**
   * Earlier field managers whose fields become this one's, and are removed if the manifest leaves them out. By default
   * these are `kubectl apply` and this manager's own plain updates. Pass `[]` for a manifest of partial objects.
   */
  takeOver?: readonly string[] | undefined;
  /**
   * Names the set of objects, and deletes those that the set held before and the manifest no longer has. A Secret of
   * this name records the set's kinds and namespaces.
   *
   * An object that only has a copy of the set's label is not deleted. Nor is one that is replaced, or leaves the set,
   * just before its deletion. An object that moves to another version of its API counts as the same object. What a
   * deleted object owns is deleted in the background, and the run does not wait for finalizers. An owner is kept
   * if its deletion would take with it a member of the set that must stay.
   *
   * The record grows before the first apply and shrinks after the last deletion, so an interrupted run forgets nothing.
   * A kind that the server does not serve at the moment stays in the record. An existing Secret that is not kubewire's
   * record of this set is refused. A run that sees another run change the record prunes nothing and throws. Two runs
   * with the same kinds and namespaces cannot detect each other.
   */
  prune?: string | undefined;
  /**
   * Lets `prune` delete objects of these kinds, which take other objects with them. By default they are kept. A kept
   * object stays in the set, so a later run can prune it. A Namespace or a CRD is always kept while the manifest has
   * objects in it or of it. The namespace of the set's record is always kept too.
   */
  alsoPrune?: readonly ("Namespace" | "CustomResourceDefinition")[] | undefined;
  /**
   * Resolve only when every object `isReady`. `timeoutMs` then also limits the wait, by default to 15 minutes. The
   * results are the objects as they were when they became ready.
   */
  wait?: boolean | undefined;
  /**
   * The most objects to work on at a time; 32 by default. With 1, nothing is applied after the first error. Otherwise,
   * later objects that were already under way are applied too. To keep their number low, a run starts with one object
   * at a time, and adds one more after every four successes.
   */
  concurrency?: number | undefined;
  /** Called as `applyManifest` applies, waits for and prunes each object. */
  onProgress?(progress: ManifestProgress): void;
}

/** What `onProgress` is told about one object. */
export interface ManifestProgress {
  /** `waiting` comes again whenever the reason changes. `kept` is for a dropped object that is not pruned. */
  type: "applied" | "waiting" | "ready" | "deleted" | "kept";
  /** The object as it was last seen. For `deleted` and `kept` it has only `apiVersion`, `kind` and `metadata`. */
  object: StoredObject;
  /** Why the object is not ready, or why it is kept. */
  reason?: string | undefined;
}

/** One thing that `applyManifest` would do. It holds a Secret's values, so print it with `formatPlan`. */
export interface ManifestChange {
  /** What would happen to the object. */
  action: "create" | "update" | "delete";
  /** The object as it would be stored. For `delete`, the object as it is now. */
  object: ManifestObject;
  /** The object as it is now. Undefined for `create`. */
  before: StoredObject | undefined;
  /** The fields that would change, without the server's bookkeeping, such as `managedFields` and `generation`. */
  differences: Difference[];
  /**
   * False if the server could not try the change, because it depends on another change of the same plan. Examples are a
   * new namespace, service account, class or role, and a new or changed CRD, webhook, policy or limit. The object may
   * then lack the server's defaults, and may still be refused.
   */
  isVerified: boolean;
}
