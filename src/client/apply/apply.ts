// Server-side apply, as handles, manifests and controllers all do it. The usual case is one request. The rest of this
// file makes "what I leave out is removed" hold where the server alone does not manage that.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import { refuse } from "kubewire/runtime";
import type { JsonPatchOperation, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { differencesOf, pointerTo } from "../../core/objects/values.js";
import { isConflict, isForbidden, isInvalid } from "../errors.js";
import type { ApplyOptions } from "../resources/options.js";
import { entriesOf, inVersion, stringDataAsData, takeOver, takeOverFirst, type Takeover } from "./ownership.js";
import { isHollow, ownersFor, predictApply } from "./predict.js";
import { hasStringData, prepareForApply } from "./prepare.js";
import { conflictsOnlyWith, hasLostEmptied, isDroppedVersion, isOnlyAboutEmptied } from "./refusals.js";
import { rehearse } from "./rehearse.js";
import type { ApplyRequests } from "./requests.js";

/** What a controller adds to the options. */
export interface TrackedApplyOptions extends ApplyOptions {
  /** Gets the result of each write, with the `resourceVersion` that the write required, if it required one. */
  onWrite?(result: StoredObject, requiredVersion: string | undefined): void;
  /** The object as the caller knows it, which saves a read. `null` says that there is none. */
  known?: StoredObject | null | undefined;
}

/** How often to try a repair on an object that others keep changing. */
const maxAttempts = 5;

/** Makes a JSON Patch fail with a conflict unless the object still has this version. */
export const requireVersion = (value: string): JsonPatchOperation => ({
  op: "replace",
  path: "/metadata/resourceVersion",
  value,
});

/** Applies one object, and gives it as it is stored. A dry run gives what the same apply would store. */
export async function applyObject(
  requests: ApplyRequests,
  object: UntypedObject,
  options: TrackedApplyOptions,
): Promise<StoredObject> {
  if (!options.dryRun) return applyInSteps(requests, object, options);
  return applyInSteps(rehearse(requests, options.fieldManager, options.known), object, options);
}

async function applyInSteps(
  requests: ApplyRequests,
  given: UntypedObject,
  options: TrackedApplyOptions,
): Promise<StoredObject> {
  const { kind, subresource } = requests;
  const { fieldManager, onWrite } = options;
  const predecessors = (!subresource && options.takeOver) || [];
  if (!Array.isArray(predecessors)) refuse("an array of field managers for takeOver", predecessors);
  const object = prepareForApply(kind, given);
  /** If the caller requires a version, each of our own writes moves that requirement on. */
  let requiredVersion = object.metadata?.resourceVersion || undefined;
  let { force } = options;
  // A kind from discovery has no protobuf codec even if it is built in. A CRD's group always has a dot.
  const isCustom = !("toProtobuf" in kind) && kind.group.includes(".");

  function written(result: StoredObject, version: string | undefined): StoredObject {
    onWrite?.(result, version);
    requiredVersion &&= result.metadata.resourceVersion;
    return result;
  }

  async function send(uid = object.metadata?.uid): Promise<StoredObject> {
    const metadata = { ...object.metadata, uid, resourceVersion: requiredVersion };
    return written(await requests.apply({ ...object, metadata }, force), requiredVersion);
  }

  async function setEntries(base: StoredObject, value: ManagedFieldsEntry[]): Promise<StoredObject> {
    const version = requiredVersion ?? base.metadata.resourceVersion;
    return written(await requests.setEntries(value, version), version);
  }

  async function emptyByPatch(live: StoredObject, refusal: unknown): Promise<boolean> {
    const owners = ownersFor(entriesOf(live), fieldManager, subresource);
    const { emptied } = predictApply(live, kind.fromJson(kind.toJson(object)), owners);
    if (
      !isOnlyAboutEmptied(
        refusal,
        emptied.map(({ path }) => path),
      )
    )
      return false;
    const version = requiredVersion ?? live.metadata.resourceVersion;
    const operations = emptied.map(({ path, value }) => ({ op: "replace", path: pointerTo(path), value }) as const);
    written(await requests.patch([requireVersion(version), ...operations]), version);
    return true;
  }

  /** A predecessor's fields may clash with ours, as two sources of one volume do. */
  async function takeOverBeforeApplying(live: StoredObject): Promise<boolean> {
    const entries = takeOverFirst(
      entriesOf(live),
      { manager: fieldManager, apiVersion: kind.apiVersion },
      predecessors,
    );
    if (!entries) return false;
    const taken = await setEntries(live, entries);
    try {
      await send(live.metadata.uid);
      return true;
    } catch (error) {
      if (isInvalid(error)) await setEntries(taken, entriesOf(live));
      throw error;
    }
  }

  /** Removes a cause of the refusal that lies in the stored object. Gives false if there is none. */
  async function repair(refusal: unknown): Promise<boolean> {
    // A subresource of another kind, such as Scale, has no `managedFields` of its own.
    if (subresource && subresource !== "status") return false;
    const mayHelp = isDroppedVersion(refusal) || (isInvalid(refusal) && (isCustom || predecessors.length > 0));
    const live = mayHelp && (await requests.getIfExists());
    if (!live) return false;
    if (!isDroppedVersion(refusal)) return (await emptyByPatch(live, refusal)) || takeOverBeforeApplying(live);
    const isDropped = (apiVersion: string): boolean => refusal.status.message!.endsWith(` ${apiVersion}`);
    const entries = inVersion(entriesOf(live), isDropped, live.apiVersion);
    if (entries) await setEntries(live, entries);
    return entries !== undefined;
  }

  /** `restoresEmptied` applies once more if the server has dropped a map that the apply emptied. */
  async function sendAndRepair(uid?: string, restoresEmptied = isCustom): Promise<StoredObject> {
    for (let attempt = 1; ; attempt++) {
      try {
        const stored = await send(uid);
        return restoresEmptied && hasLostEmptied(object, stored) ? await send(uid) : stored;
      } catch (refusal) {
        if (attempt === maxAttempts) throw refusal;
        if (!force && conflictsOnlyWith(refusal, fieldManager)) force = true;
        else if (!(await repair(refusal).catch(isWorthAnotherTry))) throw refusal;
      }
    }
  }

  function isWorthAnotherTry(error: unknown): boolean {
    if (isConflict(error)) return true;
    if (isForbidden(error) || isInvalid(error)) return false;
    throw error;
  }

  /** A Secret that was applied with `stringData` has keys in `data` that nobody owns. */
  async function claimStringData(): Promise<void> {
    const live = options.known === undefined ? await requests.getIfExists() : options.known;
    const entries = stringDataAsData(entriesOf(live), [fieldManager, ...predecessors]);
    if (entries) await setEntries(live!, entries);
  }

  /** No apply removes an empty keyed list, even one that `taken` has made ours. Built-in kinds store no such list. */
  async function removeEmptyLists(stored: StoredObject, taken: ManagedFieldsEntry[]): Promise<StoredObject> {
    if (!isCustom) return stored;
    const { value } = predictApply(stored, kind.fromJson(kind.toJson(object)), ownersFor(taken, fieldManager));
    const left = differencesOf(stored, value).filter(({ before, after }) => after === undefined && isHollow(before));
    if (left.length === 0) return stored;
    const version = stored.metadata.resourceVersion;
    const removals = left.map(({ keys }) => ({ op: "remove", path: pointerTo(keys) }) as const);
    return written(await requests.patch([requireVersion(version), ...removals]), version);
  }

  async function takeOverFields(applied: StoredObject, { entries, hasLeftovers }: Takeover): Promise<StoredObject> {
    const stored = await setEntries(applied, entries);
    if (!hasLeftovers) return stored;
    try {
      return await removeEmptyLists(await sendAndRepair(stored.metadata.uid, true), entries);
    } catch (error) {
      if (!isInvalid(error)) throw error;
      // The object is not valid without the earlier writer's fields, so that writer keeps them.
      return setEntries(stored, takeOver(entriesOf(applied), fieldManager, [])?.entries ?? entriesOf(applied));
    }
  }

  if (subresource) return sendAndRepair();
  if (hasStringData(kind, given)) await claimStringData().catch(isWorthAnotherTry);
  for (let attempt = 1, uid: string | undefined; ; attempt++) {
    const applied = await sendAndRepair(uid);
    const takeover = takeOver(entriesOf(applied), fieldManager, predecessors);
    try {
      return takeover ? await takeOverFields(applied, takeover) : applied;
    } catch (error) {
      // A controller of the object often writes just after the apply. Applying again shows the new version.
      if (!isConflict(error) || requiredVersion || attempt === maxAttempts) throw error;
      uid = applied.metadata.uid;
    }
  }
}
