// Keeps only the objects of this replica's shards in an informer's cache. The watch brings every event. When a shard
// arrives, a list on the side fetches its objects, so the events of the other shards go on meanwhile.
import type { ChangeEvent, Progress } from "../../client/resources/handle-types.js";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Informer } from "../../informer/informer.js";

type Event = ChangeEvent<StoredObject>;

type Progresses = AsyncIterable<Progress<StoredObject>>;

/** The shards that need an object in their cache. */
export type ShardsOf = (object: StoredObject) => number[];

export interface ShardFilter {
  /** Passes on what the informer should see of its watch. */
  filter(progresses: Progresses): Progresses;
  /** Says which shards to cache from now on. */
  want(shards: ReadonlySet<number>): void;
  /** Whether all of a shard's objects are in the cache. */
  has(shard: number): boolean;
  /** Whether an object exists that the cache leaves out. */
  isElsewhere(key: string): boolean;
}

export interface ShardFilterOptions {
  informer: Informer<StoredObject>;
  applyEvents(events: Event[]): void;
  shardsOf: ShardsOf;
  /** Starts another list and watch of the same objects. */
  sync(signal: AbortSignal): Progresses;
  /** Makes the informer start over, which is the slow way to fetch a shard. */
  listAgain(): void;
  onLoaded(): void;
}

/** Throws for a server whose versions are not numbers, as only an aggregated one's may be. */
const versionOf = ({ metadata }: StoredObject): bigint => BigInt(metadata.resourceVersion);

export function createShardFilter(options: ShardFilterOptions): ShardFilter {
  const { informer, applyEvents, shardsOf } = options;
  let wanted: ReadonlySet<number> = new Set();
  /** The shards whose events are let through. */
  let kept = new Set<number>();
  /** The shards whose objects are all in the cache. */
  let loaded = new Set<number>();
  let elsewhere = new Set<string>();
  /** Set unless the watch is running. It collects the next `elsewhere`. */
  let listing: Set<string> | undefined = new Set();
  /** The list on the side, with the events that have come since it began. */
  let loading: { controller: AbortController; events: Event[] } | undefined;
  /** The version at which each shard was listed on the side. The watch may be behind it. */
  const listedAt = new Map<number, bigint>();

  const isIn = (shards: ReadonlySet<number>, object: StoredObject): boolean =>
    shardsOf(object).some((shard) => shards.has(shard));

  function isOutdated(object: StoredObject, cached: StoredObject | undefined): boolean {
    if (listedAt.size === 0) return false;
    if (cached) return versionOf(object) < versionOf(cached);
    return shardsOf(object).some((shard) => versionOf(object) <= (listedAt.get(shard) ?? -1n));
  }

  function take(event: Event): void {
    const key = keyOf(event.object);
    const isKept = isIn(kept, event.object);
    const cached = listing ? undefined : informer.getByKey(key);
    loading?.events.push(event);
    if (!listing && isOutdated(event.object, cached)) return;
    if (isKept || event.type === "DELETED") (listing ?? elsewhere).delete(key);
    else (listing ?? elsewhere).add(key);
    if (isKept) applyEvents([event]);
    // A child whose owner has changed leaves as it was, so that its earlier owner is woken.
    else if (cached) applyEvents([{ type: "DELETED", object: cached }]);
  }

  async function listOnTheSide(shards: Set<number>, signal: AbortSignal): Promise<[Map<string, StoredObject>, bigint]> {
    const objects = new Map<string, StoredObject>();
    for await (const progress of options.sync(signal)) {
      if (progress.type === "synced") return [objects, BigInt(progress.version)];
      if (progress.type === "begin") objects.clear();
      if (progress.type === "events")
        for (const event of progress.events) if (event.type !== "BOOKMARK") fold(objects, shards, event);
    }
    throw signal.reason;
  }

  function fold(objects: Map<string, StoredObject>, shards: Set<number>, { type, object }: Event): void {
    if (type !== "DELETED" && isIn(shards, object)) objects.set(keyOf(object), object);
    else objects.delete(keyOf(object));
  }

  async function load(shards: Set<number>): Promise<void> {
    const { controller, events } = (loading = { controller: new AbortController(), events: [] as Event[] });
    try {
      const [objects, version] = await listOnTheSide(shards, controller.signal);
      controller.signal.throwIfAborted();
      for (const event of events) if (versionOf(event.object) > version) fold(objects, shards, event);
      for (const key of objects.keys()) elsewhere.delete(key);
      const missing = [...objects].filter(([key]) => !informer.getByKey(key));
      applyEvents(missing.map(([, object]) => ({ type: "ADDED", object })));
      for (const shard of shards) {
        kept.add(shard);
        listedAt.set(shard, version);
      }
      loading = undefined;
      loaded = new Set(kept);
      catchUp();
      options.onLoaded();
    } catch {
      // The informer's own list reports the error, if it lasts.
      if (!controller.signal.aborted) options.listAgain();
    }
  }

  /** Drops the shards that are no longer wanted, and starts to load the new ones. */
  function catchUp(): void {
    if (listing) return;
    const unwanted = [...kept].filter((shard) => !wanted.has(shard));
    for (const shard of unwanted) for (const shards of [kept, loaded, listedAt]) shards.delete(shard);
    const leaving = unwanted.length > 0 ? informer.list().filter((object) => !isIn(kept, object)) : [];
    for (const object of leaving) elsewhere.add(keyOf(object));
    applyEvents(leaving.map((object) => ({ type: "DELETED", object })));
    const missing = [...wanted].filter((shard) => !kept.has(shard));
    if (missing.length > 0 && !loading) void load(new Set(missing));
  }

  function stopFollowing(): void {
    loading?.controller.abort();
    loading = undefined;
    listing = new Set();
  }

  return {
    async *filter(progresses) {
      try {
        for await (const progress of progresses) {
          if (progress.type === "events") {
            for (const event of progress.events) if (event.type !== "BOOKMARK") take(event);
            continue;
          }
          if (progress.type === "begin") {
            stopFollowing();
            listedAt.clear();
            kept = new Set(wanted);
          }
          if (progress.type === "synced")
            [elsewhere, loaded] = [listing!, new Set([...loaded].filter((shard) => kept.has(shard)))];
          yield progress;
          if (progress.type !== "synced") continue;
          [listing, loaded] = [undefined, new Set(kept)];
          catchUp();
          options.onLoaded();
        }
      } finally {
        stopFollowing();
      }
    },
    want(shards) {
      wanted = shards;
      catchUp();
    },
    has: (shard) => loaded.has(shard),
    isElsewhere: (key) => elsewhere.has(key),
  };
}
