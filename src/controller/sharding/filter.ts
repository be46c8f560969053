// Keeps only the objects of this replica's shards in an informer's cache. The watch brings every event. When a shard
// arrives, a list on the side fetches its objects, so the events of the other shards go on meanwhile.
import type { ChangeEvent, Progress } from "../../client/resources/handle-types.js";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Informer } from "../../informer/informer.js";
import { listOnTheSide, versionOf } from "./side-list.js";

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

export function createShardFilter(options: ShardFilterOptions): ShardFilter {
  const { informer, applyEvents, shardsOf } = options;
  let wanted: ReadonlySet<number> = new Set();
  /** The shards whose events are let through. */
  let kept = new Set<number>();
  /** The shards whose objects are all in the cache. */
  let loaded = new Set<number>();
  /** The keys of the objects that exist, but are left out of the cache. */
  let elsewhere = new Set<string>();
  /** Set until the informer's own list has ended. It collects the next `elsewhere`. */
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
    // Even an outdated event counts here, since a list on the side does not tell what was deleted before it.
    if (isKept || event.type === "DELETED") (listing ?? elsewhere).delete(key);
    if (!listing && isOutdated(event.object, cached)) return;
    if (!isKept && event.type !== "DELETED") (listing ?? elsewhere).add(key);
    if (isKept) applyEvents([event]);
    // A child whose owner has changed leaves as it was, so that its earlier owner is woken.
    else if (cached) applyEvents([{ type: "DELETED", object: cached }]);
  }

  async function load(shards: Set<number>): Promise<void> {
    const { controller, events } = (loading = { controller: new AbortController(), events: [] as Event[] });
    try {
      const list = await listOnTheSide(options.sync(controller.signal), (object) => isIn(shards, object));
      controller.signal.throwIfAborted();
      list.catchUpWith(events);
      const { objects, version } = list;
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
