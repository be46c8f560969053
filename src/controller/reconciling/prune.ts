// Deletes the children that a whole, successful reconcile did not apply.
import { isNotFound } from "../../client/errors.js";
import { keyOf } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import { withOwnWrites } from "./own-writes.js";
import { isControlledBy, isOurChild } from "./ownership.js";
import { handleFor, idOf, type Turn } from "./turn.js";

/** A reconcile of an outdated owner must not delete what the present one wants, nor what is being orphaned. */
async function isCurrent({ running, signal }: Turn, { metadata }: StoredObject): Promise<boolean> {
  const { primary } = running.definition;
  const handle = handleFor(running, primary.kind, metadata.namespace).metadataOnly();
  const live = (await handle.getIfExists(metadata.name, { signal }))?.metadata;
  if (live?.uid !== metadata.uid || live.deletionTimestamp) return false;
  if (live.generation !== undefined) return live.generation === metadata.generation;
  // A kind without generations changes its version with the controller's own writes, too.
  return live.resourceVersion === primary.changes.latest(keyOf({ metadata }))?.metadata.resourceVersion;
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

/** Gives false if the owner has changed, so that it must be reconciled again before anything is deleted. */
export async function pruneChildren(turn: Turn, owner: StoredObject): Promise<boolean> {
  const { running } = turn;
  const stale = new Map<string, [ResourceWith, StoredObject]>();
  for (const { source, childrenOf } of running.definition.owns) {
    for (const cached of childrenOf!(owner.metadata.uid)) {
      const id = idOf(source.kind, keyOf(cached));
      if (turn.applied.has(id)) continue;
      const latest = source.changes.latest(keyOf(cached));
      // A cache that holds part of each object may lack `managedFields`, which say who made the object.
      const child =
        latest && !latest.metadata.managedFields && !latest.metadata.deletionTimestamp
          ? await handleFor(running, source.kind, latest.metadata.namespace).getIfExists(latest.metadata.name, {
              signal: turn.signal,
            })
          : latest;
      if (!child || child.metadata.deletionTimestamp || !isControlledBy(child, owner)) continue;
      if (isOurChild(running.definition, child)) stale.set(id, [source.kind, child]);
    }
  }
  if (stale.size === 0) return true;
  if (!(await isCurrent(turn, owner))) return false;
  for (const [kind, child] of stale.values()) await deleteChild(turn, kind, child);
  return true;
}
