// Whether a key may be reconciled here and now. A key that must wait is queued again when something changes.
import { splitKey } from "../../core/objects/names.js";
import { followerOf, type Source } from "../caches/source.js";
import type { Shards } from "../sharding/shards.js";
import type { Definition } from "./definition.js";

export interface Gate {
  /** `elsewhere` says that the key is another replica's. */
  check(key: string): "open" | "waiting" | "elsewhere";
  /** Queues the waiting keys again. */
  retry(): void;
}

export function createGate(definition: Definition, shards: Shards | undefined, add: (key: string) => void): Gate {
  const { primary, unselected, owns } = definition;
  const ofOwnKind = unselected ? [primary, unselected] : [primary];
  const followers = [...ofOwnKind, ...owns.map(({ source }) => source)].flatMap((source) => source.followers);
  const waiting = new Set<string>();

  /** During an outage, a cache can be trusted only about what it saw deleted before its kind went away. */
  function isUnsure(source: Source, key: string): boolean {
    if (source.followers.every(({ outage }) => !outage)) return false;
    const outage = followerOf(source, splitKey(key).namespace)?.outage;
    return outage !== undefined && (outage.reason === "forbidden" || source.changes.latest(key) !== undefined);
  }

  const isLoaded = (shard: number): boolean =>
    followers.every((follower) => follower.outage || (follower.shards?.has(shard) ?? true));

  return {
    check(key) {
      const shard = shards?.of(key);
      if (shards && !shards.holds(shard!)) return "elsewhere";
      const isShardReady = !shards || (shards.isOpen(shard!) && isLoaded(shard!));
      if (isShardReady && !ofOwnKind.some((source) => isUnsure(source, key))) return "open";
      waiting.add(key);
      return "waiting";
    },
    retry() {
      waiting.forEach(add);
      waiting.clear();
    },
  };
}
