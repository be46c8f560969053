// Adding and removing a controller's finalizer, as writes that do not wake it.
import type { StoredObject } from "../../core/objects/object-types.js";
import { addFinalizer, hasFinalizer, removeFinalizer, type Finalizable } from "../../informer/reconcile/finalizers.js";
import { withOwnWrites } from "./own-writes.js";
import { handleFor, type Turn } from "./turn.js";

/** A handle whose update counts as the controller's own write. `onSeen` gets each newer state of the object. */
function trackedHandle(turn: Turn, object: StoredObject, onSeen?: (newer: StoredObject) => void): Finalizable {
  const { kind } = turn.running.definition.primary;
  const handle = handleFor(turn.running, kind, object.metadata.namespace);
  return {
    update: (name, change, options) =>
      withOwnWrites(turn, { kind, key: turn.key }, async (onWrite) => {
        let version = "";
        const noteAndChange = (live: StoredObject): void => {
          version = live.metadata.resourceVersion;
          change(live);
        };
        const result = await handle.update(name, noteAndChange, options);
        onWrite(result, version);
        onSeen?.(result);
        return result;
      }),
  };
}

/** The object once it has the finalizer; undefined if it is gone or being deleted. */
export async function withFinalizer(turn: Turn, object: StoredObject): Promise<StoredObject | undefined> {
  const {
    running: { definition },
    signal,
  } = turn;
  const { fieldManager, finalizer } = definition;
  if (hasFinalizer(object, finalizer!.name)) return object;
  let current = object;
  const handle = trackedHandle(turn, object, (newer) => (current = definition.primary.narrow(newer)));
  return (await addFinalizer(handle, object, finalizer!.name, { fieldManager, signal })) ? current : undefined;
}

export function dropFinalizer(turn: Turn, object: StoredObject): Promise<void> {
  const {
    running: { definition },
    signal,
  } = turn;
  const { fieldManager, finalizer } = definition;
  return removeFinalizer(trackedHandle(turn, object), object, finalizer!.name, { fieldManager, signal });
}
