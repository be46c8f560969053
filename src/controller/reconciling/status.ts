// A reconcile's `setStatus`. It needs rights on the status subresource only, where `managedFields` cannot be edited.
// So where an apply alone would leave a dropped field in place, a plain update removes the field first.
import { isDeepStrictEqual } from "node:util";
import { fromExact, isRecord, KubewireError, toExact, typeName, type Fields } from "kubewire/runtime";
import type { TrackedApplyOptions } from "../../client/apply/apply.js";
import { fieldsOf, under } from "../../client/apply/field-sets.js";
import { entriesOf, isHistory } from "../../client/apply/ownership.js";
import { isHollow, ownedPart, predictApply, type Owners } from "../../client/apply/predict.js";
import { isDroppedVersion } from "../../client/apply/refusals.js";
import { errorFromStatus, isConflict, isNotFound } from "../../client/errors.js";
import type { ResourceClient } from "../../client/resources/handle-types.js";
import { checkKeys } from "../../core/input/options.js";
import type { StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { differencesOf } from "../../core/objects/values.js";
import { amongRemembered, lastEmptyLists, rememberEmptyLists, removing } from "./empty-lists.js";
import { withOwnWrites, type OnWrite } from "./own-writes.js";
import { ourManagers } from "./ownership.js";
import { handleFor, type Turn } from "./turn.js";
import type { StatusOptions } from "./types.js";

type WithStatus = StoredObject & { status?: Fields };

/** One write. It must require the version of `base`, and report its result to `onWrite`. */
type Send = (
  base: WithStatus,
  handle: ResourceClient<UntypedResource>["status"],
  onWrite: OnWrite,
) => Promise<StoredObject>;

/** How often to write again when others keep changing the rest of the object. */
const maxAttempts = 5;

/** Gives the object as it is afterwards, or undefined if it is gone. */
async function writeStatus(turn: Turn, object: WithStatus, send: Send): Promise<WithStatus | undefined> {
  const { running, key, signal } = turn;
  const { kind } = running.definition.primary;
  const { name, namespace, uid } = object.metadata;
  const handle = handleFor(running, kind, namespace);
  for (let base = object, attempt = 1; ; attempt++) {
    try {
      return await withOwnWrites(turn, { kind, key, before: base }, (onWrite) => send(base, handle.status, onWrite));
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) throw error;
      const live = (await handle.getIfExists(name, { signal })) as WithStatus | undefined;
      if (live?.metadata.uid !== uid) return undefined;
      // The new status may be made from the old, so it must not overwrite one that the reconcile has not seen.
      if (isNotFound(error) || attempt === maxAttempts || !isDeepStrictEqual(live.status, object.status)) throw error;
      base = live;
    }
  }
}

/** Reads all of an object that the cache holds only part of. Undefined if it is gone. */
async function readWhole({ running, key, signal }: Turn, part: WithStatus): Promise<WithStatus | undefined> {
  const { primary } = running.definition;
  const { name, namespace, uid } = part.metadata;
  const live = (await handleFor(running, primary.kind, namespace).getIfExists(name, { signal })) as
    | WithStatus
    | undefined;
  if (live?.metadata.uid !== uid) return undefined;
  if (isDeepStrictEqual((primary.narrow(live) as WithStatus).status, part.status)) return live;
  const message = "the status has changed since the reconcile read it";
  throw errorFromStatus({ code: 409, reason: "Conflict", message }, `setStatus of ${key}`);
}

/** The three ways in which a status is written. */
function statusWrites({ running, signal }: Turn): {
  apply(status: Fields): Send;
  replace(status: unknown): Send;
  remove(paths: (string | number)[][]): Send;
} {
  const options = { fieldManager: running.definition.fieldManager, signal };
  const reported =
    (send: Send): Send =>
    async (base, handle, onWrite) => {
      const result = await send(base, handle, onWrite);
      onWrite(result, base.metadata.resourceVersion);
      return result;
    };
  return {
    apply: (status) => (base, handle, onWrite) => {
      const { name, resourceVersion } = base.metadata;
      const tracked: TrackedApplyOptions = { ...options, force: true, onWrite };
      return handle.apply({ metadata: { name, resourceVersion }, status }, tracked);
    },
    replace: (status) => reported((base, handle) => handle.replace({ ...base, status: fromExact(status) }, options)),
    remove: (paths) =>
      reported((base, handle) => {
        const inObject = paths.map((path) => ["status", ...path]);
        return handle.patch(base.metadata.name, { json: removing(base, inObject) }, options);
      }),
  };
}

/** Who owns the status's fields: as we mean it, and as the server would see it in an apply. */
function ownersOf({ running }: Turn, object: WithStatus, wanted: Fields): Record<"meant" | "recorded", Owners> {
  const { definition } = running;
  const entries = entriesOf(object);
  const managers = ourManagers(definition, object, wanted, "status");
  const sets = (owning: typeof entries): Owners["ours"] => under(owning.map(fieldsOf), "f:status");
  const ours = entries.filter(({ manager }) => managers.includes(manager!));
  const applied = ours.filter(({ manager, operation }) => manager === definition.fieldManager && operation === "Apply");
  return {
    meant: { ours: sets(ours), others: sets(entries.filter((entry) => !ours.includes(entry) && !isHistory(entry))) },
    recorded: { ours: sets(applied), others: sets(entries.filter((entry) => !applied.includes(entry))) },
  };
}

async function applyStatus(turn: Turn, object: WithStatus, wanted: Fields): Promise<WithStatus | undefined> {
  const { apply, replace } = statusWrites(turn);
  const { meant, recorded } = ownersOf(turn, object, wanted);
  const [live, exact] = [toExact(object.status ?? {}), toExact(wanted)];
  const expected = predictApply(live, exact, meant).value;
  const ownsAll = differencesOf(ownedPart(live, meant.ours) ?? {}, exact).every(
    ({ before, after }) => before === undefined && isHollow(after),
  );
  if (ownsAll && isDeepStrictEqual(expected, live)) return object;

  async function replaceThenApply(): Promise<WithStatus | undefined> {
    const replaced = await writeStatus(turn, object, replace(expected));
    return replaced && writeStatus(turn, replaced, apply(wanted));
  }
  const byApply = predictApply(live, exact, recorded);
  if (byApply.emptied.length > 0 || !isDeepStrictEqual(byApply.value, expected)) return replaceThenApply();
  // A plain update clears `managedFields` that name a version which the CRD has dropped.
  return writeStatus(turn, object, apply(wanted)).catch((error: unknown) =>
    isDroppedVersion(error) ? replaceThenApply() : Promise.reject(error),
  );
}

async function withoutStaleEmptyLists(turn: Turn, object: WithStatus, wanted: Fields): Promise<WithStatus | undefined> {
  const remembered = lastEmptyLists(turn.memory, "status");
  if (remembered?.length === 0) return object;
  const { meant } = ownersOf(turn, object, wanted);
  const { hollow } = predictApply(object.status, wanted, meant);
  // After a restart, an empty list counts as ours if nobody else writes this status.
  const stale = remembered ? amongRemembered(hollow, remembered) : meant.others.length === 0 ? hollow : [];
  return stale.length > 0 ? writeStatus(turn, object, statusWrites(turn).remove(stale)) : object;
}

async function changeStatus(turn: Turn, object: WithStatus, wanted: Fields): Promise<WithStatus | undefined> {
  const applied = await applyStatus(turn, object, wanted);
  // A built-in kind does not store an empty list.
  const isBuiltIn = "toProtobuf" in turn.running.definition.primary.kind;
  return applied && !isBuiltIn ? withoutStaleEmptyLists(turn, applied, wanted) : applied;
}

/** The `setStatus` of one reconcile. */
export function statusSetter(
  turn: Turn,
  object: StoredObject,
): (status: unknown, options?: StatusOptions) => Promise<void> {
  let current: WithStatus | undefined = object;
  let lastCall: Promise<unknown> | undefined;

  async function set(given: unknown, options: StatusOptions | undefined): Promise<void> {
    const { primary, hasObservedGeneration, setsStatus = true } = turn.running.definition;
    const { kind } = primary;
    if (!setsStatus) throw new KubewireError("the controller was declared with setsStatus: false");
    if (!("status" in kind.subresources)) throw new KubewireError(`${kind.kind} has no status subresource`);
    if (!isRecord(given)) throw new KubewireError(`setStatus takes an object, got ${typeName(given)}`);
    checkKeys("the options of setStatus", options, ["observedGeneration"]);
    if (current === object && !primary.isWhole) current = await readWhole(turn, object);
    if (!current) return;
    // A kind from discovery has no schema, but its objects may show the field.
    const isFilled =
      options?.observedGeneration ?? ("observedGeneration" in (current.status ?? {}) || hasObservedGeneration);
    const { generation } = object.metadata;
    const status = isFilled && generation !== undefined ? { ...given, observedGeneration: generation } : given;
    // Through the codec, so that it is what would be sent: without `undefined`.
    const wanted = (kind.fromJson(kind.toJson({ status })) as WithStatus).status!;
    if (!isDeepStrictEqual(wanted, current.status ?? {})) current = await changeStatus(turn, current, wanted);
    rememberEmptyLists(turn.memory, "status", wanted);
  }

  // One after another, since each builds on the version that the last one made.
  return (status, options) => {
    const next = (): Promise<void> => set(status, options);
    return (lastCall = lastCall ? lastCall.then(next, next) : next());
  };
}
