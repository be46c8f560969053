// One turn for one key: which of the user's functions runs, and with what.
import { deepFreeze } from "kubewire/runtime";
import { checkDuration, checkKeys } from "../../core/input/options.js";
import { splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import type { Recorder } from "../events.js";
import type { Watchable } from "../informers.js";
import { applyChild } from "./children.js";
import { dropFinalizer, withFinalizer } from "./finalizer.js";
import { hasOurFinalizer } from "./ownership.js";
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
  const owner = { turn, object, isCleaningUp: reconciler !== turn.running.definition.reconcile };
  const context: Context<Watchable> = {
    signal,
    attempt,
    log,
    apply: (kind, child, options) => applyChild(owner, kind, child as never, options) as Promise<never>,
    setStatus: statusSetter(turn, object),
    event: (type, reason, message) => recorder.record(object, type, reason, message),
  };
  // Adding the finalizer took time.
  signal.throwIfAborted();
  return reconciler(object, context);
}

/** An object that the controller's selectors leave out, if it may still need a clean-up. */
async function findUnselected({ running, key, memory }: Turn): Promise<StoredObject | undefined> {
  const { unselected, primary, finalizer } = running.definition;
  if (!unselected) return undefined;
  const seen = unselected.changes.latest(key);
  const isDue = seen?.metadata.deletionTimestamp && hasFinalizer(seen, finalizer!.name);
  if (!isDue && !memory.toCleanUp) return undefined;
  const { name, namespace } = splitKey(key);
  const live = await handleFor(running, primary.kind, namespace).getIfExists(name, { signal: running.signal });
  if (live) deepFreeze(live);
  return live;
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
    const delayMs = delayOf(await call(turn, services, finalizer.cleanUp, isSame ? now : last));
    if (delayMs !== undefined) return delayMs;
  }
  memory.toCleanUp = undefined;
  return undefined;
}

/** Whether the finalizer, and so the clean-up, is this controller's business on this object. */
function isAccepted({ running: { definition }, memory }: Turn, object: StoredObject, isSelected: boolean): boolean {
  const { uid } = object.metadata;
  if (isSelected && !definition.filter) return true;
  return memory.acceptedUid === uid || memory.toCleanUp?.metadata.uid === uid || hasOurFinalizer(definition, object);
}

/** The turn of a controller with a finalizer, on an object that exists. */
async function finalize(
  turn: Turn,
  services: TurnServices,
  object: StoredObject,
  isSelected: boolean,
): Promise<number | undefined> {
  const { memory } = turn;
  const { reconcile, finalizer } = turn.running.definition;
  if (!isAccepted(turn, object, isSelected)) return undefined;
  if (!object.metadata.deletionTimestamp) {
    const current = await withFinalizer(turn, object);
    if (!current) return undefined;
    memory.toCleanUp = current;
    return isSelected ? delayOf(await call(turn, services, reconcile, current)) : undefined;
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
  const { primary, reconcile, finalizer, onGone } = running.definition;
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
  if (cached) return delayOf(await call(turn, services, reconcile, cached));
  // The filter may have accepted a new object of this name meanwhile.
  if (!memory.toCleanUp && !primary.changes.latest(key)) running.memories.delete(key);
  return delayOf(await onGone?.(key, services.context));
}
