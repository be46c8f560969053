// Takes the place of the election in a manager with shards. The replica joins the group, and then holds the Lease of
// each shard that the group assigns to it.
import { randomBytes } from "node:crypto";
import type { Client } from "../../client/client.js";
import { follow, linkedController, unlessAborted } from "../../core/async/abort.js";
import { holdLock } from "../election/elect.js";
import { createLock, type Lock } from "../election/lock.js";
import type { LeaseSettings } from "../election/settings.js";
import type { Logger } from "../logger.js";
import type { Metrics } from "../metrics.js";
import type { Part } from "../parts.js";
import { adviseOnRights } from "../rbac.js";
import { untilAborted } from "../signals.js";
import { createGroupLock } from "./group-lock.js";
import type { Shards } from "./shards.js";

export interface ShardingServices {
  client: Client;
  log: Logger;
  metrics: Metrics | undefined;
  shards: Shards;
  /** Aborts when the manager begins to stop. */
  stopping: AbortSignal;
  /** Gets the signal of each Lease that is won. The group's Lease is the main one. */
  onLease(leadership: AbortSignal, isMain: boolean): void;
}

/** How often a replica looks for changes in the group, and for the release of a shard that it waits for. */
const pollMs = 300;

export const shardLeaseName = (name: string, shard: number): string => `${name}-shard-${shard}`;

/** The manager's own Lease is shared, so the tasks that need one leader have this one. */
export const tasksLeaseName = (name: string): string => `${name}-leader`;

/** Ready once the replica is a member. It stops after the controllers, so the membership outlives their work. */
export function shardingParts(given: LeaseSettings, services: ShardingServices): Part[] {
  const { client, log, metrics, shards, stopping, onLease } = services;
  // A process that starts again under one identity is a new member.
  const settings = { ...given, identity: `${given.identity}_${randomBytes(3).toString("hex")}` };
  const { namespace, identity } = settings;
  const fastMs = Math.min(pollMs, settings.retryMs);
  /** The shards that this replica holds or waits for. Aborting `giveUp` hands one over, and `run` then resolves. */
  const assigned = new Map<number, { giveUp: AbortController; run: Promise<void> }>();
  const failed = new AbortController();
  /** Aborts once the controllers have stopped, or have been given up on. */
  const ended = new AbortController();

  const optionsFor = (name: string): { label: string; onError(error: unknown): void } => ({
    label: `${namespace}/${name}`,
    onError: (error) => log.warn("a request for the Lease failed", { lease: `${namespace}/${name}`, identity, error }),
  });

  async function holdShard(shard: number, lock: Lock, giveUp: AbortSignal): Promise<void> {
    const name = shardLeaseName(settings.name, shard);
    // Giving up ends the wait for the Lease. Once it is won, its signal must tell of nothing but a loss.
    const campaign = new AbortController();
    const stopFollowing = follow(campaign, giveUp);
    const options = { ...optionsFor(name), retryMs: settings.retryMs, campaignMs: fastMs, signal: campaign.signal };
    await holdLock(lock, options, async (leadership) => {
      stopFollowing();
      onLease(leadership, false);
      metrics?.holdsShard(name, true);
      log.info("took a shard", { shard });
      await unlessAborted(shards.serve(shard, giveUp), ended.signal, leadership).finally(() =>
        metrics?.holdsShard(name, false),
      );
      log.info("gave up a shard", { shard });
    });
  }

  function onAssigned(wanted: number[]): void {
    for (const [shard, { giveUp }] of assigned) if (!wanted.includes(shard)) giveUp.abort();
    for (const shard of wanted) {
      // A shard that comes back during its handover is taken up when the group's Lease is next read.
      if (assigned.has(shard) || stopping.aborted) continue;
      const lock = createLock(client, { ...settings, name: shardLeaseName(settings.name, shard) }, group.hasLeft);
      const giveUp = linkedController(stopping);
      const run = holdShard(shard, lock, giveUp.signal)
        .catch((error: unknown) => failed.abort(error))
        .finally(() => {
          giveUp.abort();
          assigned.delete(shard);
        });
      assigned.set(shard, { giveUp, run });
    }
  }

  const group = createGroupLock(client, settings, shards.count, onAssigned);
  stopping.addEventListener("abort", group.leave);

  const membership: Part = {
    name: "the election of shards",
    async run(signal, ready) {
      follow(ended, signal);
      const fields = { lease: `${namespace}/${settings.name}`, identity };
      log.info("joining the other replicas", { ...fields, shards: shards.count });
      const onOtherLeader = (leader: string): void =>
        log.info("waiting for replicas that divide the work in another way", { ...fields, leader });
      const options = { ...optionsFor(settings.name), retryMs: fastMs, signal, onOtherLeader };
      await holdLock(group, options, async (leadership) => {
        onLease(leadership, true);
        ready();
        await untilAborted(leadership);
        // After a loss this function must return at once, since its return is what stops the manager.
        if (signal.aborted) await Promise.all([...assigned.values()].map(({ run }) => run));
      }).catch(adviseOnRights);
    },
  };

  const shardFailures: Part = {
    name: "a shard",
    async run(signal, ready) {
      ready();
      await Promise.race([untilAborted(signal), untilAborted(failed.signal)]);
      if (!signal.aborted) adviseOnRights(failed.signal.reason);
    },
  };
  return [membership, shardFailures];
}
