// Decides whether a reconcile's apply needs to be sent.
import { createHash } from "node:crypto";
import { stringifyJson, type Kind } from "kubewire/runtime";
import { fieldsOf } from "../../client/apply/field-sets.js";
import { entriesOf, isAppliedBy, takeOver } from "../../client/apply/ownership.js";
import { ownedPart } from "../../client/apply/predict.js";
import { prepareForApply } from "../../client/apply/prepare.js";
import type { ApplyOptions } from "../../client/resources/options.js";
import type { StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { withSortedKeys } from "../../core/objects/values.js";
import type { Memory } from "./turn.js";
import { changesNothing } from "./unchanged.js";

/** An apply to one object. */
export interface PlannedApply extends Pick<ApplyOptions, "fieldManager" | "takeOver"> {
  kind: Kind;
  /** Names the object in the controller's memory. */
  id: string;
  object: UntypedObject;
}

/** The values that a field manager has applied to an object. */
export function appliedPart(stored: StoredObject, fieldManager: string): unknown {
  const entries = entriesOf(stored).filter((entry) => isAppliedBy(entry, fieldManager));
  return ownedPart(stored, entries.map(fieldsOf));
}

/** Stands for what was applied together with what the server made of it. */
function digestOf({ kind, object, fieldManager }: PlannedApply, stored: StoredObject): string {
  const outcome = stringifyJson(withSortedKeys([stored.metadata.uid, appliedPart(stored, fieldManager) ?? null]));
  return createHash("sha256").update(kind.toJson(object)).update(outcome).digest("base64");
}

/** Whether the apply would leave the stored object, and who owns its fields, as they are. */
export function isNeedless(memory: Memory, apply: PlannedApply, stored: StoredObject): boolean {
  const { kind, id, fieldManager } = apply;
  if (takeOver(entriesOf(stored), fieldManager, apply.takeOver ?? [])) return false;
  const object = prepareForApply(kind, apply.object);
  if (changesNothing(kind, object, stored, fieldManager)) return true;
  const digest = memory.rewritten?.get(id);
  return (
    digest !== undefined &&
    digest === digestOf(apply, stored) &&
    changesNothing(kind, object, stored, fieldManager, true)
  );
}

/** Remembers an apply whose values the server has rewritten, as a mutating webhook does, so that it can be skipped. */
export function rememberOutcome(memory: Memory, apply: PlannedApply, stored: StoredObject): void {
  const { kind, id, fieldManager } = apply;
  if (changesNothing(kind, prepareForApply(kind, apply.object), stored, fieldManager)) memory.rewritten?.delete(id);
  else (memory.rewritten ??= new Map()).set(id, digestOf(apply, stored));
}
