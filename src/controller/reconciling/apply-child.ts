// A reconcile's `apply`. Each write requires the version of the object that was judged to be ours, so an object that
// someone replaces or orphans in between is judged again instead of being overwritten.
import { clone, KubewireError, type Kind } from "kubewire/runtime";
import type { TrackedApplyOptions } from "../../client/apply/apply.js";
import { fieldsOf } from "../../client/apply/field-sets.js";
import { entriesOf, kubectlApply } from "../../client/apply/ownership.js";
import { predictApply } from "../../client/apply/predict.js";
import { isConflict, isNotFound } from "../../client/errors.js";
import { keyOf } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { withOwner } from "../../informer/reconcile/owners.js";
import { isSameKind } from "../caches/source.js";
import { checkedChild, type Child, type Owner } from "./child.js";
import { amongRemembered, lastEmptyLists, rememberEmptyLists, removing } from "./empty-lists.js";
import { fromCache, fromServer, type Existing, type Found } from "./existing.js";
import { withOwnWrites, type OnWrite } from "./own-writes.js";
import { guestManagerOf, isControlledBy, isOurWork, ourManagers, whyNotOurs } from "./ownership.js";
import { isNeedless, rememberOutcome } from "./skipping.js";
import { handleFor, idOf, type Turn } from "./turn.js";
import type { ChildOptions } from "./types.js";
import { checkWatched } from "./watched.js";

/** `apply` met an object of that name that is someone else's. */
export class NameTakenError extends KubewireError {
  override name = "NameTakenError";
}

/** The reconciled object was deleted during its reconcile. That ends the reconcile, and is no failure. */
export class OwnerGoneError extends KubewireError {
  override name = "OwnerGoneError";

  constructor(owner: StoredObject) {
    super(`${owner.kind} ${keyOf(owner)} was deleted during its reconcile`);
  }
}

/** An apply that requires this version creates the object, or gets a conflict if there already is one. */
const noVersion = "1";

/** How often to judge an object that others keep changing. */
const maxAttempts = 5;

/** Whether the child may be given a reference to its owner. With a dead owner's, the garbage collector deletes it. */
async function mayReferToOwner({ turn, object: owner, isCleaningUp }: Owner, existing: Existing): Promise<boolean> {
  const { running, signal } = turn;
  const { kind, changes } = running.definition.primary;
  const { name, namespace, uid } = owner.metadata;
  if (typeof existing === "object" && isControlledBy(existing, owner)) return true;
  if (isCleaningUp) return existing === "absent";
  // An existing object may have just been orphaned, and the cache may not show its owner's deletion yet.
  const current =
    existing === "absent"
      ? changes.latest(turn.key)
      : await handleFor(running, kind, namespace).metadataOnly().getIfExists(name, { signal });
  if (current?.metadata.uid !== uid || current.metadata.deletionTimestamp) throw new OwnerGoneError(owner);
  return true;
}

/** Under which field manager to apply, and whose fields then become ours. */
function managersFor(
  { turn, object: owner }: Owner,
  { object, owned }: Child,
  existing: Existing,
): Pick<TrackedApplyOptions, "fieldManager" | "takeOver"> {
  const { definition } = turn.running;
  const { fieldManager } = definition;
  const guest = guestManagerOf(definition);
  if (existing === "absent") return { fieldManager };
  if (existing === "unknown") return { fieldManager, takeOver: [definition.sharedFieldManager ?? fieldManager] };
  if (!owned && !isControlledBy(existing, owner) && !isOurWork(definition, existing)) return { fieldManager: guest };
  const ours = [...ourManagers(definition, existing, object, "object"), guest];
  return { fieldManager, takeOver: owned ? [...ours, kubectlApply] : ours };
}

/** Removes the empty lists that an earlier apply wrote, and that this one leaves out. */
async function withoutStaleEmptyLists(
  { running, memory, signal }: Turn,
  { kind, key, object }: Child,
  stored: StoredObject,
  onWrite: OnWrite,
): Promise<StoredObject> {
  // A built-in kind does not store an empty list.
  if ("toProtobuf" in kind) return stored;
  const { name, namespace, resourceVersion } = stored.metadata;
  const remembered = lastEmptyLists(memory, idOf(kind, key)) ?? [];
  const sets = entriesOf(stored).map(fieldsOf);
  const owners = { ours: sets, others: sets };
  const stale = remembered.length > 0 ? amongRemembered(predictApply(stored, object, owners).hollow, remembered) : [];
  if (stale.length > 0) {
    const options = { fieldManager: running.definition.fieldManager, signal };
    stored = await handleFor(running, kind, namespace).patch(name, { json: removing(stored, stale) }, options);
    onWrite(stored, resourceVersion);
  }
  rememberEmptyLists(memory, idOf(kind, key), object);
  return stored;
}

/** The metadata that makes an apply fail unless the object is still what was judged. */
function preconditions(existing: Existing, isLastAttempt: boolean): { uid?: string; resourceVersion?: string } {
  if (existing === "unknown") return {};
  if (existing === "absent") return { resourceVersion: noVersion };
  const { uid, resourceVersion } = existing.metadata;
  // An object that changes faster than we can read and write it must still be applied.
  return isLastAttempt ? { uid } : { resourceVersion };
}

/** One attempt: judges what was found, and applies over it unless that would change nothing. */
async function applyOver(
  owner: Owner,
  child: Child,
  { existing, maySkip }: Found,
  attempt: number,
): Promise<StoredObject> {
  const { turn } = owner;
  const {
    running: { definition },
    memory,
    signal,
  } = turn;
  const { kind, key, owned } = child;
  const before = typeof existing === "object" ? existing : undefined;
  const reason = owned && before && whyNotOurs(definition, owner.object, before, child.adopt);
  if (reason) throw new NameTakenError(`${kind.kind} ${key} exists, and ${reason}`);
  const hasReference = owned && (await mayReferToOwner(owner, existing));
  const object = hasReference
    ? (withOwner(child.object as UntypedObject, owner.object) as Child["object"])
    : child.object;
  const managers = managersFor(owner, child, existing);
  const planned = { ...managers, kind: kind as unknown as Kind, id: idOf(kind, key), object: object as UntypedObject };
  if (before && maySkip && !object.metadata.resourceVersion && isNeedless(memory, planned, before)) {
    turn.written.push(planned.id);
    turn.skipped.push(planned.id);
    return withOwnWrites(turn, { kind, key }, (onWrite) => withoutStaleEmptyLists(turn, child, clone(before), onWrite));
  }

  const metadata = { ...preconditions(existing, attempt === maxAttempts), ...withoutUndefined(object.metadata) };
  // A cache that holds part of each object may lack `managedFields`.
  const known = before?.metadata.managedFields ? before : before ? undefined : null;
  return withOwnWrites(turn, { kind, key, before }, async (onWrite) => {
    const options: TrackedApplyOptions = { ...managers, force: true, signal, known, onWrite };
    const stored = await handleFor(turn.running, kind, metadata.namespace).apply({ ...object, metadata }, options);
    // Only a repeated apply hints that the server rewrites values, so a creation is spared the comparison.
    if (before && maySkip) rememberOutcome(memory, planned, stored);
    return withoutStaleEmptyLists(turn, child, stored, onWrite);
  });
}

/** Whether the server has a kind, as far as the manager's informers know. */
export const isServed = ({ running }: Turn, kind: ResourceWith): boolean =>
  running.sources.every((source) => !isSameKind(source.kind, kind) || source.informer.isServed);

/** Applies a child of the owner, and gives it as it is stored. */
export async function applyChild(
  owner: Owner,
  kind: ResourceWith,
  given: Child["object"],
  options: ChildOptions = {},
): Promise<StoredObject> {
  const { turn } = owner;
  const {
    running: { definition },
    signal,
  } = turn;
  signal.throwIfAborted();
  const child = checkedChild(owner.object, kind, given, options);
  turn.applied.push(idOf(kind, child.key));
  if (child.owned) {
    // Before any request, this refuses an owner that the garbage collector could not find.
    withOwner(child.object as UntypedObject, owner.object);
    checkWatched(definition, kind, child.object as UntypedObject);
  }
  for (let attempt = 1; ; attempt++) {
    try {
      const found = (attempt === 1 && fromCache(owner, child)) || {
        existing: await fromServer(turn, child),
        maySkip: true,
      };
      const stored = await applyOver(owner, child, found, attempt);
      // The server's defaults may have filled in a field that a selector looks at.
      if (child.owned) checkWatched(definition, kind, { ...stored });
      return stored;
    } catch (error) {
      if (isNotFound(error) && !isServed(turn, kind)) error.message += "; its CRD is missing, which isServed tells";
      if (!isConflict(error) || attempt === maxAttempts || given.metadata.resourceVersion) throw error;
    }
  }
}
