// Whose an object is: the one place where a controller decides what it may overwrite, own or clean up.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import type { Fields } from "kubewire/runtime";
import { fieldsOf, hasPath, overlaps, pathsOf, under, type FieldSet } from "../../client/apply/field-sets.js";
import { entriesOf, isAppliedBy } from "../../client/apply/ownership.js";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import { controllerKey, controllerOf } from "../../informer/reconcile/owners.js";
import type { Definition } from "./definition.js";

const isOurName = ({ fieldManager, sharedFieldManager }: Definition, { manager }: ManagedFieldsEntry): boolean =>
  manager === fieldManager || manager === sharedFieldManager;

/** The field manager for applying to someone else's object. The usual one would make the object look like ours. */
export const guestManagerOf = ({ fieldManager }: Definition): string => `${fieldManager}-guest`;

/** Whether the owner is the object's controller. */
export const isControlledBy = (object: StoredObject, owner: StoredObject): boolean =>
  controllerOf(object)?.uid === owner.metadata.uid;

/** Whether an entry holds more than metadata and status. */
const setsContent = (entry: ManagedFieldsEntry): boolean =>
  !entry.subresource && Object.keys(fieldsOf(entry)).some((top) => top !== "f:metadata" && top !== "f:status");

/** Whether this controller made or adopted the object. Writing its status, its finalizer or a label does not count. */
export function isOurWork(definition: Definition, object: StoredObject): boolean {
  const entries = entriesOf(object);
  if (entries.some((entry) => isAppliedBy(entry, definition.fieldManager))) return true;
  const content = entries.filter(setsContent);
  if (content.length > 0) return content.some((entry) => isOurName(definition, entry));
  return entries.some((entry) => isAppliedBy(entry, definition.sharedFieldManager ?? definition.fieldManager));
}

/** Whether a child is this controller's to delete. Another controller of the owner's kind may have children too. */
export function isOurChild(definition: Definition, child: StoredObject): boolean {
  const { fieldManager, isOnlyOfKind } = definition;
  return isOnlyOfKind
    ? isOurWork(definition, child)
    : entriesOf(child).some((entry) => isAppliedBy(entry, fieldManager));
}

/** Why an existing object may not become a child of `owner`; undefined if it may. */
export function whyNotOurs(
  definition: Definition,
  owner: StoredObject,
  existing: StoredObject,
  adopt: boolean,
): string | undefined {
  const controller = controllerOf(existing);
  if (!controller) {
    return adopt || isOurWork(definition, existing)
      ? undefined
      : "someone else made it; pass adopt: true to take it over";
  }
  // By name, so that an owner that was deleted and made again gets its predecessor's objects.
  const isOurs = controllerKey(existing, definition.primary.kind) === keyOf(owner);
  return isOurs ? undefined : `${controller.kind} ${controller.name} controls it`;
}

/**
 * The field managers whose fields in an object, or in its status, are this controller's. Fields that stand under the
 * manager's own name may belong to any of its controllers. They go to a controller that sets some of them, or else to
 * the kind's first controller, unless that one has already written here under its own name.
 */
export function ourManagers(
  definition: Definition,
  object: StoredObject,
  wanted: Fields,
  part: "object" | "status",
): string[] {
  const { fieldManager, sharedFieldManager, isFirstOfKind } = definition;
  if (!sharedFieldManager) return [fieldManager];
  const setsOf = (name: string): FieldSet[] => {
    const entries = entriesOf(object).filter(({ manager }) => manager === name);
    if (part === "status") return under(entries.map(fieldsOf), "f:status");
    return entries.filter((entry) => setsContent(entry) || isAppliedBy(entry, name)).map(fieldsOf);
  };
  const [own, shared] = [setsOf(fieldManager), setsOf(sharedFieldManager)];
  // Every controller sets `observedGeneration` and its owner reference, so those tell nothing.
  const isTelling = ([top]: string[]): boolean => top !== "f:observedGeneration" && top !== "f:metadata";
  const sharesWithOwn = (set: FieldSet): boolean =>
    pathsOf(set).some((path) => isTelling(path) && own.some((ours) => hasPath(ours, path)));
  const inherits =
    (isFirstOfKind && own.length === 0) ||
    overlaps({ ...wanted, observedGeneration: undefined, metadata: undefined }, shared) ||
    shared.some(sharesWithOwn);
  return inherits ? [fieldManager, sharedFieldManager] : [fieldManager];
}

/**
 * Whether the object has our finalizer, and no other controller put it there. Two installations of one operator may
 * divide the objects between them, and share the finalizer's name.
 */
export function hasOurFinalizer(definition: Definition, object: StoredObject): boolean {
  const { name } = definition.finalizer!;
  const path = ["f:metadata", "f:finalizers", `v:${JSON.stringify(name)}`];
  // What stands under the manager's own name can be only one controller's, or two would clean up after one object.
  const isOurs = (entry: ManagedFieldsEntry): boolean =>
    definition.isFirstWithFinalizer ? isOurName(definition, entry) : entry.manager === definition.fieldManager;
  // A person or a restored backup writes more than finalizers, or goes by the name of a general-purpose client.
  const isAnotherController = (entry: ManagedFieldsEntry): boolean =>
    !isOurs(entry) &&
    !/^(kubectl|kubewire$)/.test(entry.manager ?? "") &&
    pathsOf(fieldsOf(entry)).every(([, field]) => field === "f:finalizers");
  const setters = entriesOf(object).filter((entry) => hasPath(fieldsOf(entry), path));
  return hasFinalizer(object, name) && !(setters.length > 0 && setters.every(isAnotherController));
}
