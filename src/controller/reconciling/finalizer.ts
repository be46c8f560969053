import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { addFinalizer, removeFinalizer, type Finalizable } from "../../informer/reconcile/finalizers.js";
import { handleFor, type Writer } from "./writer.js";

/** A handle whose update counts as the controller's own write. */
function trackedHandle(
  { client, source, ownWrites }: Writer,
  object: StoredObject,
  onResult?: (result: StoredObject) => void,
): Finalizable {
  const handle = handleFor(client, source.kind, object.metadata.namespace);
  return {
    async update(name, change, options) {
      const result = await ownWrites.track(keyOf(object), async () => {
        let base = "";
        const noteAndChange = (live: StoredObject): void => {
          base = live.metadata.resourceVersion;
          change(live);
        };
        const updated = await handle.update(name, noteAndChange, options);
        return { base, result: updated };
      });
      onResult?.(result);
      return result;
    },
  };
}

/** The object once it has the finalizer; undefined if it is gone or being deleted. */
export async function withFinalizer(
  writer: Writer,
  object: StoredObject,
  name: string,
): Promise<StoredObject | undefined> {
  const { fieldManager, signal } = writer;
  let current = object;
  const handle = trackedHandle(writer, object, (result) => (current = result));
  return (await addFinalizer(handle, object, name, { fieldManager, signal })) ? current : undefined;
}

export const dropFinalizer = (writer: Writer, object: StoredObject, name: string): Promise<void> =>
  removeFinalizer(trackedHandle(writer, object), object, name, {
    fieldManager: writer.fieldManager,
    signal: writer.signal,
  });
