// Tells the manager's informers of a controller's writes, so that their events do not wake the controller.
import { isDeepStrictEqual } from "node:util";
import { splitKey } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import { matchesLabels } from "../../core/objects/selectors.js";
import { covers, isSameKind } from "../caches/source.js";
import { idOf, type Turn } from "./turn.js";

/** Takes the result of a write, and the version that the write required, if it required one. */
export type OnWrite = (result: StoredObject, requiredVersion: string | undefined, effect?: "deleted") => void;

const contentOf = (object: StoredObject): object => ({
  ...object,
  metadata: { ...object.metadata, resourceVersion: "", generation: 0, managedFields: [] },
});

/** Runs `work`, which writes to one object and reports each write. `before` is the object as it is known. */
export async function withOwnWrites<T>(
  turn: Turn,
  { kind, key, before }: { kind: ResourceWith; key: string; before?: StoredObject | undefined },
  work: (onWrite: OnWrite) => Promise<T>,
): Promise<T> {
  const author = { controller: turn.running.definition.name, key: turn.key };
  const sources = turn.running.sources.filter((source) => covers(source, kind, splitKey(key).namespace));

  const onWrite: OnWrite = (stored, from, effect) => {
    turn.written.push(idOf(kind, key));
    const { resourceVersion, deletionTimestamp } = stored.metadata;
    if (from === turn.ownerVersion && key === turn.key && isSameKind(kind, turn.running.definition.primary.kind)) {
      turn.ownerVersion = resourceVersion;
    }
    const isDeletion = effect === "deleted";
    // The write that ends a deletion keeps the version, yet must hide the cached finalizer.
    const hasEvent = resourceVersion !== from || deletionTimestamp || isDeletion;
    if (from === undefined || sources.length === 0 || !hasEvent) return;
    const changedNothing =
      before?.metadata.resourceVersion === from && isDeepStrictEqual(contentOf(before), contentOf(stored));
    before = stored;
    for (const { changes, selectors, narrow, kind: cachedKind } of sources) {
      if (!isDeletion && !matchesLabels(stored, selectors.labelSelector)) continue;
      const fitsCache = !isDeletion && cachedKind.apiVersion === kind.apiVersion;
      changes.record({
        author,
        from,
        result: fitsCache ? narrow(stored) : stored,
        fitsCache,
        isDeletion,
        changedNothing,
      });
    }
  };

  const releases = sources.map(({ changes }) => changes.hold(key));
  try {
    return await work(onWrite);
  } finally {
    for (const release of releases) release();
  }
}
