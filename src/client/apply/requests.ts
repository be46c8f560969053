import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import type { Kind } from "kubewire/runtime";
import type { JsonPatchOperation, StoredObject, UntypedObject } from "../../core/objects/object-types.js";

/** The requests that an apply may make, all on one object. */
export interface ApplyRequests {
  kind: Kind;
  /** Where `apply` and `patch` go, if not to the object itself. */
  subresource: string | undefined;
  apply(object: UntypedObject, force: boolean | undefined): Promise<StoredObject>;
  patch(operations: JsonPatchOperation[]): Promise<StoredObject>;
  /**
   * Replaces `managedFields`, if the object still has this `resourceVersion`. Always goes to the object itself, since a
   * subresource ignores changes to `managedFields`.
   */
  setEntries(entries: ManagedFieldsEntry[], resourceVersion: string): Promise<StoredObject>;
  getIfExists(): Promise<StoredObject | undefined>;
}
