// One informer on one namespace, or on the whole cluster. Where the manager allows it, the informer outlasts a CRD that
// is missing or rights that were taken away, and takes up its work when they are back.
import { isForbidden, isNotFound } from "../../client/errors.js";
import type { ListWatcher, Progress } from "../../client/resources/handle-types.js";
import type { SyncOptions } from "../../client/resources/options.js";
import { linkedController } from "../../core/async/abort.js";
import { backoffMs, sleep } from "../../core/async/timing.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { createInformerWithInlet, type Informer, type InformerOptions } from "../../informer/informer.js";
import { createShardFilter, type ShardFilter, type ShardsOf } from "../sharding/filter.js";

/** Why a follower's cache does not show the server's objects. */
export interface Outage {
  /** `unserved` says that the kind's CRD is missing, and `forbidden` that the rights in the namespace are. */
  reason: "unserved" | "forbidden";
  error: Error;
}

export interface Follower {
  /** Undefined for the whole cluster. */
  readonly namespace: string | undefined;
  readonly informer: Informer<StoredObject>;
  readonly outage: Outage | undefined;
  /** Set if the cache holds only the objects of some shards. */
  readonly shards: ShardFilter | undefined;
  /** Call it before the informer starts. */
  keepOnlyShards(shardsOf: ShardsOf): void;
}

export interface FollowerOptions extends InformerOptions<StoredObject> {
  outlasts(reason: Outage["reason"]): boolean;
  /** Called when an outage begins or ends, and when a shard's objects have arrived. */
  onAvailability(outageBefore: Outage | undefined): void;
}

/** The longest wait between two attempts during an outage. */
const maxRetryMs = 5000;

const emptyList: Progress<StoredObject>[] = [{ type: "begin" }, { type: "synced", version: "" }];

export function createFollower(handle: ListWatcher<StoredObject>, options: FollowerOptions): Follower {
  const { outlasts, onAvailability, ...informerOptions } = options;
  let outage: Outage | undefined;
  let shards: ShardFilter | undefined;
  /** Aborting it makes the informer list again. */
  let attemptInProgress: AbortController | undefined;

  function outageOf(error: unknown): Outage | undefined {
    const reason = isNotFound(error) ? "unserved" : isForbidden(error) ? "forbidden" : undefined;
    return reason && outlasts(reason) ? { reason, error: error as Error } : undefined;
  }

  function setOutage(next: Outage | undefined): void {
    const before = outage;
    outage = next;
    if (before?.reason !== next?.reason) onAvailability(before);
  }

  async function* follow(syncOptions: SyncOptions, signal: AbortSignal): AsyncGenerator<Progress<StoredObject>> {
    let [isListed, isConnected] = [false, false];
    const progresses = handle.sync(syncOptions, signal);
    for await (const progress of shards ? shards.filter(progresses) : progresses) {
      if (progress.type === "retry" && outageOf(progress.error)) throw progress.error;
      yield progress;
      if (progress.type === "begin") [isListed, isConnected] = [false, false];
      isListed ||= progress.type === "synced";
      isConnected ||= progress.type === "connected";
      // The right to list is not enough.
      if (outage && isListed && isConnected) setOutage(undefined);
    }
  }

  async function* sync(syncOptions: SyncOptions, signal: AbortSignal): AsyncGenerator<Progress<StoredObject>, never> {
    for (let failures = 1; ; failures++) {
      const attempt = (attemptInProgress = linkedController(signal));
      try {
        yield* follow(syncOptions, attempt.signal);
      } catch (error) {
        if (attempt.signal.aborted && !signal.aborted) continue;
        const next = outageOf(error);
        if (!next) throw error;
        if (!outage) failures = 1;
        setOutage(next);
      } finally {
        attempt.abort();
      }
      // The manager's start does not wait for the outage to end. A cache that has objects keeps them, since they may
      // still exist, and reports the differences when it can list again.
      if (!informer.hasSynced) yield* emptyList;
      yield { type: "connected" };
      await sleep(Math.min(backoffMs(failures), maxRetryMs), signal);
    }
  }

  const { informer, applyEvents } = createInformerWithInlet({ ...handle, sync }, informerOptions);
  return {
    namespace: handle.namespace,
    informer,
    get outage() {
      return outage;
    },
    get shards() {
      return shards;
    },
    keepOnlyShards(shardsOf) {
      shards = createShardFilter({
        informer,
        applyEvents,
        shardsOf,
        sync: (signal) => handle.sync(informerOptions, signal),
        listAgain: () => attemptInProgress?.abort(),
        onLoaded: () => onAvailability(outage),
      });
    },
  };
}
