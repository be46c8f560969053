// Which shard an object is in, and which replica should have each shard.
import { crc32 } from "node:zlib";

/** The shard of a key. Replicas of different releases work side by side, so this function must never change. */
export const shardOf = (key: string, count: number): number => crc32(key) % count;

/** One replica's entry in the Lease that all replicas share. */
export interface Member {
  shards: number[];
  /** How long the others wait after the last renewal that they saw. */
  leaseSeconds: number;
  renewTime: string;
  /** The replica is shutting down, and takes no shards. */
  isLeaving?: boolean | undefined;
}

/** By identity. */
export type Members = Record<string, Member>;

/** Gives the members shares that differ by at most one shard, and moves as few shards as that allows. */
export function rebalanced(members: Members, count: number): Members {
  // Those who have the most keep the extra shards.
  const staying = Object.keys(members)
    .filter((identity) => !members[identity]!.isLeaving)
    .sort((a, b) => members[b]!.shards.length - members[a]!.shards.length || (a < b ? -1 : 1));
  const shareOf = (rank: number): number =>
    Math.floor(count / staying.length) + (rank < count % staying.length ? 1 : 0);
  const kept = staying.map((identity, rank) => members[identity]!.shards.slice(0, shareOf(rank)));
  const taken = new Set(kept.flat());
  const free = Array.from({ length: count }, (_, shard) => shard).filter((shard) => !taken.has(shard));
  const shares = kept.map((shards, rank) => [...shards, ...free.splice(0, shareOf(rank) - shards.length)]);
  return Object.fromEntries(
    Object.entries(members).map(([identity, member]) => [
      identity,
      { ...member, shards: shares[staying.indexOf(identity)] ?? [] },
    ]),
  );
}
