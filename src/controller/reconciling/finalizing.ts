// The turn of a controller with a finalizer: when the finalizer is added, and when the clean-up runs.
import { splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import { call, retryOf, reconcileAndPrune, type Retry } from "./call.js";
import { dropFinalizer, withFinalizer } from "./finalizer-writes.js";
import { hasOurFinalizer } from "./ownership.js";
import { handleFor, logOf, type Turn } from "./turn.js";

/** With no finalizer left to remove by hand, only this limit ends a clean-up that keeps failing. */
const maxLateCleanUps = 10;

/** An object that the controller's selectors leave out, if it may still need a clean-up. It is whole. */
async function findUnselected({ running, key, memory, signal }: Turn): Promise<StoredObject | undefined> {
  const { unselected, primary, finalizer } = running.definition;
  if (!unselected) return undefined;
  const seen = unselected.changes.latest(key);
  const isDue = seen?.metadata.deletionTimestamp && hasFinalizer(seen, finalizer!.name);
  if (!isDue && !memory.toCleanUp) return undefined;
  const { name, namespace } = splitKey(key);
  return handleFor(running, primary.kind, namespace).getIfExists(name, { signal });
}

/** Cleans up after an object that lost the finalizer, and was deleted before we could put the finalizer back. */
async function cleanUpLate(turn: Turn, now?: StoredObject): Promise<Retry> {
  const { memory } = turn;
  const finalizer = turn.running.definition.finalizer!;
  const last = memory.toCleanUp!;
  const isSame = now?.metadata.uid === last.metadata.uid;
  if (isSame && (!now.metadata.deletionTimestamp || hasFinalizer(now, finalizer.name))) return undefined;
  try {
    const retry = retryOf(await call(turn, finalizer.cleanUp, last));
    if (retry) return retry;
  } catch (error) {
    // The turn's `attempt` will not do, since it also counts the reconciles that failed before the deletion.
    memory.lateFailures = (memory.lateFailures ?? 0) + 1;
    if (memory.lateFailures < maxLateCleanUps) throw error;
    logOf(turn).error("gave up on a deleted object's clean-up", { error });
  }
  memory.toCleanUp = memory.lateFailures = undefined;
  return undefined;
}

/** Whether the finalizer, and so the clean-up, is this controller's business on this object. */
async function isAccepted(turn: Turn, object: StoredObject, isSelected: boolean): Promise<boolean> {
  const { running, memory, signal } = turn;
  const { primary, filter, finalizer } = running.definition;
  const { name, namespace, uid } = object.metadata;
  if ((isSelected && !filter) || memory.acceptedUid === uid || memory.toCleanUp?.metadata.uid === uid) return true;
  if (!hasFinalizer(object, finalizer!.name)) return false;
  // A cache that holds part of each object may lack `managedFields`, which say who set the finalizer.
  const whole =
    isSelected && !primary.isWhole
      ? await handleFor(running, primary.kind, namespace).getIfExists(name, { signal })
      : object;
  return whole !== undefined && hasOurFinalizer(running.definition, whole);
}

/** Cleans up if the object is being deleted. Otherwise adds the finalizer, and reconciles a selected object. */
async function finalize(turn: Turn, found: StoredObject, isSelected: boolean): Promise<Retry> {
  const { memory } = turn;
  const { primary, finalizer } = turn.running.definition;
  if (!(await isAccepted(turn, found, isSelected))) return undefined;
  const object = isSelected ? found : primary.narrow(found);
  if (!object.metadata.deletionTimestamp) {
    const current = await withFinalizer(turn, object);
    if (!current) return undefined;
    memory.toCleanUp = current;
    return isSelected ? reconcileAndPrune(turn, current) : undefined;
  }
  if (!hasFinalizer(object, finalizer!.name)) return undefined;
  memory.toCleanUp = undefined;
  const retry = retryOf(await call(turn, finalizer!.cleanUp, object));
  if (!retry) await dropFinalizer(turn, object);
  return retry;
}

/** `cached` is undefined for an object that is gone, or that the selectors leave out. */
export async function reconcileWithFinalizer(turn: Turn, cached: StoredObject | undefined): Promise<Retry> {
  const object = cached ?? (await findUnselected(turn));
  const lateRetry = turn.memory.toCleanUp && (await cleanUpLate(turn, object));
  return lateRetry ?? (object && (await finalize(turn, object, cached !== undefined)));
}
