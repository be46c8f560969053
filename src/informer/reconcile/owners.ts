import type { ObjectMeta, OwnerReference } from "kubewire/meta/v1";
import { KubewireError } from "kubewire/runtime";
import { joinKey, keyOf, splitApiVersion } from "../../core/objects/names.js";
import type { DeepPartial, ResourceWith, StoredObject } from "../../core/objects/object-types.js";

interface Owned {
  /** The object's metadata, which lists its owners in `ownerReferences`. */
  metadata?: ObjectMeta | undefined;
}

/** Options of `withOwner`. */
export interface OwnerOptions {
  /** Whether the owner is the object's one controller; true by default. */
  controller?: boolean | undefined;
  /** Whether a foreground deletion of the owner waits for the object; by default the same as `controller`. */
  blockOwnerDeletion?: boolean | undefined;
}

const referencesOf = ({ metadata }: Owned): OwnerReference[] => metadata?.ownerReferences ?? [];

/** The owner reference that is marked as the object's controller, if it has one. */
export const controllerOf = (object: Owned): OwnerReference | undefined =>
  referencesOf(object).find(({ controller }) => controller);

/** Whether `owner` is among the object's owners. It compares uids, so an earlier owner of that name does not count. */
export const isOwnedBy = (object: Owned, owner: StoredObject): boolean =>
  referencesOf(object).some(({ uid }) => uid === owner.metadata.uid);

/**
 * The key of the object's controller, for a work queue. Undefined unless the controller is of the given group and kind;
 * its version does not matter.
 */
export function controllerKey(object: Owned, { group, kind, scope }: ResourceWith): string | undefined {
  const owner = controllerOf(object);
  if (owner?.kind !== kind || splitApiVersion(owner.apiVersion).group !== group) return undefined;
  return joinKey(owner.name, scope === "Namespaced" ? object.metadata?.namespace : undefined);
}

// `Wanted` is inferred from where the result goes, so that a misspelt field is refused as it is without `withOwner`.
type Given<T, Wanted> = [Wanted] extends [never] ? T : NoInfer<Wanted | DeepPartial<Wanted>>;

type WithOwner<T, Wanted> = [Wanted] extends [unknown]
  ? T & { metadata: { ownerReferences: OwnerReference[] } }
  : Wanted;

/**
 * A copy of the object that is garbage-collected with `owner`. Without a namespace, it gets the owner's. Throws if the
 * object is in another namespace, or if it would get a second controller. A handle refuses to write a cluster-scoped
 * object with a namespaced owner.
 */
export function withOwner<T extends Owned, Wanted = never>(
  object: Given<T, Wanted>,
  owner: StoredObject,
  options?: OwnerOptions,
): WithOwner<T, Wanted>;
export function withOwner(
  object: Owned,
  owner: StoredObject,
  { controller = true, blockOwnerDeletion = controller }: OwnerOptions = {},
): Owned {
  const { apiVersion, kind } = owner;
  const { name, uid, namespace } = owner.metadata;
  if (!(apiVersion && kind && name && uid) || kind === "PartialObjectMetadata") {
    throw new KubewireError("an owner must have its uid, and its own apiVersion and kind, as the server returns it");
  }
  // The garbage collector would look for the owner in the object's namespace, and delete the object.
  if (namespace && (object.metadata?.namespace || namespace) !== namespace) {
    throw new KubewireError(`${kind} ${keyOf(owner)} cannot own an object in another namespace`);
  }
  const existingController = controllerOf(object);
  if (controller && existingController && existingController.uid !== uid) {
    throw new KubewireError(
      `the object is already controlled by ${existingController.kind} ${existingController.name} (uid ${existingController.uid})`,
    );
  }
  const references = referencesOf(object);
  const reference = { apiVersion, kind, name, uid, controller, blockOwnerDeletion };
  const index = references.findIndex((other) => other.uid === uid);
  const ownerReferences = index < 0 ? [...references, reference] : references.with(index, reference);
  return { ...object, metadata: { ...object.metadata, ...(namespace && { namespace }), ownerReferences } };
}
