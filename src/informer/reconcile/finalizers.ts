import type { ObjectMeta } from "kubewire/meta/v1";
import { isNotFound } from "../../client/errors.js";
import type { Updater } from "../../client/resources/handle-types.js";
import type { UpdateOptions } from "../../client/resources/options.js";
import type { StoredObject } from "../../core/objects/object-types.js";

type Updatable = Updater<unknown, StoredObject>;

/** A handle on the object's kind, in any namespace or across all. */
export type Finalizable = Updatable | { inNamespace(namespace: string): Updatable };

/** Whether the object lists the finalizer. It makes no request. */
export const hasFinalizer = ({ metadata }: { metadata?: ObjectMeta | undefined }, finalizer: string): boolean =>
  metadata?.finalizers?.includes(finalizer) ?? false;

/**
 * Changes the finalizers that the server has now, since the given object may be stale or transformed. If `change`
 * returns undefined, nothing is written. Returns false if the object is gone, even if another one has taken its name.
 */
async function changeFinalizers(
  handle: Finalizable,
  { metadata: { name, namespace, uid } }: StoredObject,
  change: (live: StoredObject) => string[] | undefined,
  options: UpdateOptions | undefined,
): Promise<boolean> {
  const inItsNamespace = namespace && "inNamespace" in handle ? handle.inNamespace(namespace) : (handle as Updatable);
  const [gone, unchanged] = [Symbol(), Symbol()];
  const edit = (live: StoredObject): void => {
    if (live.metadata.uid !== uid) throw gone;
    const finalizers = change(live);
    if (!finalizers) throw unchanged;
    live.metadata.finalizers = finalizers;
  };
  try {
    await inItsNamespace.update(name, edit, options);
  } catch (error) {
    if (error === gone || (isNotFound(error) && error.status.details?.name === name)) return false;
    if (error !== unchanged) throw error;
  }
  return true;
}

/**
 * Adds the finalizer on the server. It makes no request if `object` already lists the finalizer. Returns false if the
 * object is gone or being deleted. In that case, create nothing that would need cleaning up.
 */
export async function addFinalizer(
  handle: Finalizable,
  object: StoredObject,
  finalizer: string,
  options?: UpdateOptions,
): Promise<boolean> {
  let isDeleting = Boolean(object.metadata.deletionTimestamp);
  if (isDeleting || hasFinalizer(object, finalizer)) return !isDeleting;
  const add = (live: StoredObject): string[] | undefined => {
    isDeleting = Boolean(live.metadata.deletionTimestamp);
    return isDeleting || hasFinalizer(live, finalizer) ? undefined : [...(live.metadata.finalizers ?? []), finalizer];
  };
  return (await changeFinalizers(handle, object, add, options)) && !isDeleting;
}

/** Removes the finalizer and leaves all others. An object that is gone is no error. */
export async function removeFinalizer(
  handle: Finalizable,
  object: StoredObject,
  finalizer: string,
  options?: UpdateOptions,
): Promise<void> {
  const remove = (live: StoredObject): string[] | undefined =>
    hasFinalizer(live, finalizer) ? live.metadata.finalizers!.filter((name) => name !== finalizer) : undefined;
  await changeFinalizers(handle, object, remove, options);
}
