// One turn for one key: which of the user's functions runs, and with what.
import { checkDuration, checkKeys } from "../../core/input/options.js";
import { splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import type { Recorder } from "../events.js";
import type { Watchable } from "../caches/types.js";
import { applyChild, isServed } from "./children.js";
import { dropFinalizer, withFinalizer } from "./finalizer.js";
import { hasOurFinalizer } from "./ownership.js";
import { pruneChildren } from "./prune.js";
import { statusSetter } from "./status.js";
import { handleFor, type Turn } from "./turn.js";
import type { Context, KeyContext, Outcome, Reconciler } from "./types.js";

/** What a turn needs from the controller's queue and from the manager. */
export interface TurnServices {
  context: KeyContext;
  recorder: Recorder;
  /** Called when the key has no object, so that no delay outlives the object. */
  cancelDelay(key: string): void;
}

/** With no finalizer left to remove by hand, only this limit ends a clean-up that keeps failing. */
const maxLateCleanUps = 10;

/** How soon to reconcile again if the object has changed too much to prune by. The filter may hide that change. */
const outdatedRetryMs = 200;

/** The delay that a user's function asked for, if any. */
function delayOf(outcome: Outcome): number | undefined {
  if (outcome == null) return undefined;
  checkKeys("what a reconcile returns", outcome, ["requeueAfterMs"]);
  if (outcome.requeueAfterMs !== undefined) checkDuration("requeueAfterMs", outcome.requeueAfterMs);
  return outcome.requeueAfterMs;
}

function call(
  turn: Turn,
  { context: { signal, attempt, log }, recorder }: TurnServices,
  reconciler: Reconciler<Watchable>,
  object: StoredObject,
): Outcome | Promise<Outcome> {
  const { primary, reconcile } = turn.running.definition;
  // With `metadataOnly`, the cached object does not tell its own kind.
  const { apiVersion, kind } = primary.kind;
  const typed = primary.isWhole ? object : { ...object, apiVersion, kind };
  const owner = { turn, object: typed, isCleaningUp: reconciler !== reconcile };
  const context: Context<Watchable> = {
    signal,
    attempt,
    log,
    apply: (kind, child, options) => applyChild(owner, kind, child as never, options) as Promise<never>,
    setStatus: statusSetter(turn, object),
    event: (type, reason, message) => recorder.record(typed, type, reason, message),
    isServed: (kind) => isServed(turn, kind),
  };
  // Adding the finalizer took time.
  signal.throwIfAborted();
  return reconciler(object, context);
}

async function reconcileAndPrune(
  turn: Turn,
  services: TurnServices,
  object: StoredObject,
): Promise<number | undefined> {
  const { reconcile, prune } = turn.running.definition;
  const delayMs = delayOf(await call(turn, services, reconcile, object));
  if (!prune || delayMs !== undefined) return delayMs;
  // A reconcile that ignored its signal may have been cut short.
  turn.signal.throwIfAborted();
  return (await pruneChildren(turn, object)) ? undefined : outdatedRetryMs;
}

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
async function cleanUpLate(turn: Turn, services: TurnServices, now?: StoredObject): Promise<number | undefined> {
  const { memory } = turn;
  const finalizer = turn.running.definition.finalizer!;
  const last = memory.toCleanUp!;
  const isSame = now?.metadata.uid === last.metadata.uid;
  if (isSame && (!now.metadata.deletionTimestamp || hasFinalizer(now, finalizer.name))) return undefined;
  if (services.context.attempt > maxLateCleanUps) services.context.log.error("gave up on a deleted object's clean-up");
  else {
    const delayMs = delayOf(await call(turn, services, finalizer.cleanUp, last));
    if (delayMs !== undefined) return delayMs;
  }
  memory.toCleanUp = undefined;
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

/** The turn of a controller with a finalizer, on an object that exists. */
async function finalize(
  turn: Turn,
  services: TurnServices,
  found: StoredObject,
  isSelected: boolean,
): Promise<number | undefined> {
  const { memory } = turn;
  const { primary, finalizer } = turn.running.definition;
  if (!(await isAccepted(turn, found, isSelected))) return undefined;
  const object = isSelected ? found : primary.narrow(found);
  if (!object.metadata.deletionTimestamp) {
    const current = await withFinalizer(turn, object);
    if (!current) return undefined;
    memory.toCleanUp = current;
    return isSelected ? reconcileAndPrune(turn, services, current) : undefined;
  }
  if (!hasFinalizer(object, finalizer!.name)) return undefined;
  memory.toCleanUp = undefined;
  const delayMs = delayOf(await call(turn, services, finalizer!.cleanUp, object));
  if (delayMs === undefined) await dropFinalizer(turn, object);
  return delayMs;
}

/** Runs one turn, and gives the delay after which the next is wanted, if any. */
export async function reconcileKey(turn: Turn, services: TurnServices): Promise<number | undefined> {
  const { key, memory, running } = turn;
  const { primary, finalizer, onGone } = running.definition;
  const cached = primary.changes.latest(key);
  if (!cached) services.cancelDelay(key);
  if (finalizer) {
    const object = cached ?? (await findUnselected(turn));
    const lateDelayMs = memory.toCleanUp && (await cleanUpLate(turn, services, object));
    const delayMs = lateDelayMs ?? (object && (await finalize(turn, services, object, cached !== undefined)));
    if (cached || delayMs !== undefined) return delayMs;
  }
  // A reconcile during a deletion would make again what the garbage collector is deleting.
  if (cached?.metadata.deletionTimestamp) return undefined;
  if (cached) return reconcileAndPrune(turn, services, cached);
  // The filter may have accepted a new object of this name meanwhile.
  if (!memory.toCleanUp && !primary.changes.latest(key)) running.memories.delete(key);
  return delayOf(await onGone?.(key, services.context));
}
