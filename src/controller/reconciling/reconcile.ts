// One turn for one key: which of the user's functions runs, and with what.
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import type { Recorder } from "../events.js";
import type { Watchable } from "../informers.js";
import { applyChild } from "./children.js";
import type { Definition } from "./definition.js";
import { dropFinalizer, withFinalizer } from "./finalizer.js";
import { statusSetter } from "./status.js";
import type { Context, KeyContext, Outcome, Reconciler } from "./types.js";
import type { Writer } from "./writer.js";

export async function reconcileKey(
  { reconcile, finalizer, onGone }: Definition,
  writer: Writer,
  recorder: Recorder,
  key: string,
  { signal, attempt, log }: KeyContext,
): Promise<Outcome> {
  function call(reconciler: Reconciler<Watchable>, object: StoredObject): Outcome | Promise<Outcome> {
    const context: Context<Watchable> = {
      signal,
      attempt,
      log,
      apply: (kind, child, options) => applyChild(writer, object, kind, child as never, options) as Promise<never>,
      setStatus: statusSetter(writer, object),
      event: (type, reason, message) => recorder.record(object, type, reason, message),
    };
    // Adding the finalizer took time.
    signal.throwIfAborted();
    return reconciler(object, context);
  }

  const object = writer.ownWrites.latest(key);
  if (!object) return onGone?.(key, { signal, attempt, log });
  if (!object.metadata.deletionTimestamp) {
    const current = finalizer ? await withFinalizer(writer, object, finalizer.name) : object;
    return current && call(reconcile, current);
  }
  // A reconcile now would make again what the garbage collector is deleting.
  if (!finalizer || !hasFinalizer(object, finalizer.name)) return;
  const outcome = await call(finalizer.cleanUp, object);
  if (outcome?.requeueAfterMs === undefined) await dropFinalizer(writer, object, finalizer.name);
  return outcome;
}
