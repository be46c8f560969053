// Calls a user's `reconcile` or `cleanUp` with its context, and checks what it returns.
import { checkDuration, checkKeys } from "../../core/input/options.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Watchable } from "../caches/types.js";
import { applyChild, isServed } from "./apply-child.js";
import { pruneChildren } from "./prune.js";
import { statusSetter } from "./status.js";
import { logOf, type Turn } from "./turn.js";
import type { Context, Outcome, Reconciler } from "./types.js";

/** How soon to reconcile again if the object has changed too much to prune by. The filter may hide that change. */
const outdatedRetry = { requeueAfterMs: 200 };

/** When a key is to have its next turn, even if nothing changes. */
export type Retry = { requeueAfterMs: number } | undefined;

/** Checks what a user's function has returned. */
export function retryOf(outcome: Outcome): Retry {
  if (outcome == null) return undefined;
  checkKeys("what a reconcile returns", outcome, ["requeueAfterMs"]);
  const { requeueAfterMs } = outcome;
  if (requeueAfterMs === undefined) return undefined;
  checkDuration("requeueAfterMs", requeueAfterMs);
  return { requeueAfterMs };
}

export function call(turn: Turn, reconciler: Reconciler<Watchable>, object: StoredObject): Outcome | Promise<Outcome> {
  const { running, signal, attempt } = turn;
  const { primary, reconcile } = running.definition;
  // With `metadataOnly`, the cached object does not tell its own kind.
  const { apiVersion, kind } = primary.kind;
  const typed = primary.isWhole ? object : { ...object, apiVersion, kind };
  const owner = { turn, object: typed, isCleaningUp: reconciler !== reconcile };
  const context: Context<Watchable> = {
    signal,
    attempt,
    log: logOf(turn),
    apply: (kind, child, options) => applyChild(owner, kind, child as never, options) as Promise<never>,
    setStatus: statusSetter(turn, object),
    event: (type, reason, message) => running.recorder.record(typed, type, reason, message),
    isServed: (kind) => isServed(turn, kind),
  };
  // Adding the finalizer took time.
  signal.throwIfAborted();
  return reconciler(object, context);
}

/** Calls `reconcile`, and then prunes if the controller has `prune` and no retry was asked for. */
export async function reconcileAndPrune(turn: Turn, object: StoredObject): Promise<Retry> {
  const { reconcile, prune } = turn.running.definition;
  turn.ownerVersion = object.metadata.resourceVersion;
  const retry = retryOf(await call(turn, reconcile, object));
  if (!prune || retry) return retry;
  // A reconcile that ignored its signal may have been cut short.
  turn.signal.throwIfAborted();
  return (await pruneChildren(turn, object)) ? undefined : outdatedRetry;
}
