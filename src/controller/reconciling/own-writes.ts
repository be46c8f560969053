// Tells the manager's informers of a controller's writes, so that their events do not wake the controller.
import { isDeepStrictEqual } from "node:util";
import { clone, deepFreeze } from "kubewire/runtime";
import { splitKey } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import { matchesLabels } from "../../core/objects/selectors.js";
import { cachesWhole, covers } from "../informers.js";
import { idOf, type Turn } from "./turn.js";

/** Takes the result of a write, and the version that the write required, if it required one. */
export type OnWrite = (result: StoredObject, requiredVersion: string | undefined) => void;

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

  const onWrite: OnWrite = (stored, from) => {
    turn.written.push(idOf(kind, key));
    const { resourceVersion, deletionTimestamp } = stored.metadata;
    // The write that ends a deletion keeps the version, yet must hide the cached finalizer.
    if (from === undefined || sources.length === 0 || (resourceVersion === from && !deletionTimestamp)) return;
    const changedNothing =
      before?.metadata.resourceVersion === from && isDeepStrictEqual(contentOf(before), contentOf(stored));
    const result = clone(stored);
    deepFreeze(result);
    before = result;
    for (const source of sources) {
      if (!matchesLabels(result, source.selectors.labelSelector)) continue;
      source.changes.record({ author, from, result, changedNothing, fitsCache: cachesWhole(source, kind) });
    }
  };

  const releases = sources.map(({ changes }) => changes.hold(key));
  try {
    return await work(onWrite);
  } finally {
    for (const release of releases) release();
  }
}
