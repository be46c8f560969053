// The shards that this replica holds, as its controllers and caches see them.
import { unlessAborted } from "../../core/async/abort.js";
import { sleep } from "../../core/async/timing.js";
import type { Source } from "../caches/source.js";
import { untilAborted } from "../signals.js";
import { shardOf } from "./assignment.js";

export interface Shards {
  readonly count: number;
  of(key: string): number;
  /** Whether this replica has the shard's Lease. */
  holds(shard: number): boolean;
  /** Whether a reconcile may start. It may not while the shard is being handed over. */
  isOpen(shard: number): boolean;
  /** Keeps the shard here until the returned function is called. */
  enter(shard: number): () => void;
  /** Calls the listener whenever a shard opens or goes, with the shards that have come here since the last call. */
  onChange(listener: (arrived: ReadonlySet<number>) => void): () => void;
  /** Works on a shard until `giveUp` aborts, and resolves once none of its reconciles is running. */
  serve(shard: number, giveUp: AbortSignal): Promise<void>;
}

/** How long a handover first waits for running reconciles, before it lets the shard's other keys go on. */
const firstPatienceMs = 1000;

/** Shards tend to arrive together, and then one list fetches them all. */
const gatherMs = 50;

export function createShards(count: number, sources: readonly Source[]): Shards {
  const held = new Map<number, { isOpen: boolean; running: Set<Promise<void>> }>();
  const listeners = new Set<(arrived: ReadonlySet<number>) => void>();
  let announced = new Set<number>();
  const sharded = sources.filter(({ usage }) => usage.shardKeys.length > 0 && !usage.needsAllShards);
  for (const { followers, usage } of sharded) {
    for (const follower of followers) {
      follower.keepOnlyShards((object) => {
        const keys = usage.shardKeys.flatMap((keyOf) => keyOf(object) ?? []);
        return keys.map((key) => shardOf(key, count));
      });
    }
  }

  function announce(): void {
    const arrived = new Set([...held.keys()].filter((shard) => !announced.has(shard)));
    announced = new Set(held.keys());
    for (const { followers } of sharded) for (const { shards } of followers) shards!.want(announced);
    for (const listener of listeners) listener(arrived);
  }

  async function serve(shard: number, giveUp: AbortSignal): Promise<void> {
    const state = { isOpen: true, running: new Set<Promise<void>>() };
    held.set(shard, state);
    await sleep(gatherMs);
    announce();
    await untilAborted(giveUp);
    for (let patienceMs = firstPatienceMs; ; patienceMs *= 2) {
      state.isOpen = false;
      const finished = Promise.all(state.running);
      await unlessAborted(finished, AbortSignal.timeout(patienceMs)).catch(() => {});
      if (state.running.size === 0) break;
      state.isOpen = true;
      announce();
      await finished;
    }
    held.delete(shard);
    announce();
  }

  return {
    count,
    of: (key) => shardOf(key, count),
    holds: (shard) => held.has(shard),
    isOpen: (shard) => held.get(shard)?.isOpen ?? false,
    enter(shard) {
      const { running } = held.get(shard)!;
      let finish!: () => void;
      const finished = new Promise<void>((resolve) => (finish = resolve));
      running.add(finished);
      return () => {
        running.delete(finished);
        finish();
      };
    },
    onChange(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    serve,
  };
}
