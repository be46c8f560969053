// One turn for one key: which of the user's functions runs.
import { call, reconcileAndPrune } from "./call.js";
import { reconcileWithFinalizer } from "./finalizing.js";
import { logOf, type Turn } from "./turn.js";
import type { Outcome } from "./types.js";

/** The turn of a key that has no object in the cache. */
async function reconcileGone(turn: Turn): Promise<Outcome> {
  const { running, key, memory, signal, attempt } = turn;
  const { primary, finalizer, onGone } = running.definition;
  running.cancelDelay(key);
  const retry = finalizer && (await reconcileWithFinalizer(turn, undefined));
  if (retry) return retry;
  // The filter may have accepted a new object of this name meanwhile.
  if (!memory.toCleanUp && !primary.changes.latest(key)) running.memories.delete(key);
  return onGone?.(key, { signal, attempt, log: logOf(turn) });
}

/** Runs one turn. Gives what the user's function returned, or a retry of the controller's own. */
export function reconcileKey(turn: Turn): Outcome | Promise<Outcome> {
  const { primary, finalizer, prune, reconcile } = turn.running.definition;
  const cached = primary.changes.latest(turn.key);
  if (!cached) return reconcileGone(turn);
  if (finalizer) return reconcileWithFinalizer(turn, cached);
  // A reconcile during a deletion would make again what the garbage collector is deleting.
  if (cached.metadata.deletionTimestamp) return undefined;
  return prune ? reconcileAndPrune(turn, cached) : call(turn, reconcile, cached);
}
