// Deletes the children that a whole, successful reconcile did not apply.
import { isDeepStrictEqual } from "node:util";
import { isNotFound } from "../../client/errors.js";
import { keyOf } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import { withOwnWrites } from "./own-writes.js";
import { isControlledBy, isOurChild } from "./ownership.js";
import { handleFor, idOf, type Turn } from "./turn.js";

/** A reconcile of an outdated owner must not delete what the present one wants, nor what is being orphaned. */
async function isCurrent({ running, ownerVersion, signal }: Turn, { metadata }: StoredObject): Promise<boolean> {
  const { primary } = running.definition;
  const handle = handleFor(running, primary.kind, metadata.namespace).metadataOnly();
  const live = (await handle.getIfExists(metadata.name, { signal }))?.metadata;
  if (live?.uid !== metadata.uid || live.deletionTimestamp) return false;
  if (live.resourceVersion === ownerVersion) return true;
  // Others may write the status all the time. A generation tells such a write from an edit, though not of metadata.
  return (
    live.generation !== undefined &&
    live.generation === metadata.generation &&
    isDeepStrictEqual(live.labels, metadata.labels) &&
    isDeepStrictEqual(live.annotations, metadata.annotations)
  );
}

async function deleteChild(turn: Turn, kind: ResourceWith, child: StoredObject): Promise<void> {
  const { name, namespace, uid, resourceVersion } = child.metadata;
  const options = {
    preconditions: { uid, resourceVersion },
    propagationPolicy: "Background",
    signal: turn.signal,
  } as const;
  await withOwnWrites(turn, { kind, key: keyOf(child) }, async (onWrite) => {
    const reply = await handleFor(turn.running, kind, namespace).delete(name, options);
    const stays = reply.kind === kind.kind && (reply as StoredObject).metadata.deletionTimestamp;
    if (stays) onWrite(reply as StoredObject, resourceVersion);
    else onWrite(child, resourceVersion, "deleted");
  }).catch((error: unknown) => (isNotFound(error) ? undefined : Promise.reject(error)));
}

/** A cache that holds part of each object may lack `managedFields`, which say who made the object. */
async function withManagedFields(
  { running, signal }: Turn,
  kind: ResourceWith,
  cached: StoredObject | undefined,
): Promise<StoredObject | undefined> {
  if (!cached || cached.metadata.managedFields || cached.metadata.deletionTimestamp) return cached;
  return handleFor(running, kind, cached.metadata.namespace).getIfExists(cached.metadata.name, { signal });
}

/** Gives false if the owner has changed, so that it must be reconciled again before anything is deleted. */
export async function pruneChildren(turn: Turn, owner: StoredObject): Promise<boolean> {
  const { running } = turn;
  const applied = new Set(turn.applied);
  const stale = new Map<string, [ResourceWith, StoredObject]>();
  for (const { source, childrenOf } of running.definition.owns) {
    for (const cached of childrenOf!(owner.metadata.uid)) {
      const id = idOf(source.kind, keyOf(cached));
      if (applied.has(id)) continue;
      const child = await withManagedFields(turn, source.kind, source.changes.latest(keyOf(cached)));
      if (!child || child.metadata.deletionTimestamp || !isControlledBy(child, owner)) continue;
      if (isOurChild(running.definition, child)) stale.set(id, [source.kind, child]);
    }
  }
  if (stale.size === 0) return true;
  if (!(await isCurrent(turn, owner))) return false;
  for (const [kind, child] of stale.values()) await deleteChild(turn, kind, child);
  return true;
}
