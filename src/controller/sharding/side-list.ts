// A list that is made beside a running watch, to fetch the objects of shards that have just come to this replica.
import { KubewireError } from "kubewire/runtime";
import type { ChangeEvent, Progress } from "../../client/resources/handle-types.js";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";

export interface SideList {
  /** The wanted objects, by key. */
  objects: Map<string, StoredObject>;
  /** The version at which they were listed. */
  version: bigint;
  /** Brings `objects` up to date with those of the watch's events that are newer than the list. */
  catchUpWith(events: ChangeEvent<StoredObject>[]): void;
}

/** Throws for a server whose versions are not numbers, as only an aggregated one's may be. */
export const versionOf = ({ metadata }: StoredObject): bigint => BigInt(metadata.resourceVersion);

/** Reads a list to its end, and keeps only the wanted objects. */
export async function listOnTheSide(
  progresses: AsyncIterable<Progress<StoredObject>>,
  isWanted: (object: StoredObject) => boolean,
): Promise<SideList> {
  const objects = new Map<string, StoredObject>();
  function note({ type, object }: ChangeEvent<StoredObject>): void {
    if (type !== "DELETED" && isWanted(object)) objects.set(keyOf(object), object);
    else objects.delete(keyOf(object));
  }
  for await (const progress of progresses) {
    if (progress.type === "begin") objects.clear();
    if (progress.type === "events") for (const event of progress.events) if (event.type !== "BOOKMARK") note(event);
    if (progress.type !== "synced") continue;
    const version = BigInt(progress.version);
    const catchUpWith: SideList["catchUpWith"] = (events) =>
      events.filter(({ object }) => versionOf(object) > version).forEach(note);
    return { objects, version, catchUpWith };
  }
  throw new KubewireError("a list ended before it was complete");
}
