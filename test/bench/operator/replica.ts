// One replica, which tells its parent process of each reconcile. Usage: replica NAMESPACE busy|idle sharded|whole
import { setTimeout as sleep } from "node:timers/promises";
import { Deployment } from "kubewire/apps/v1";
import { connect } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { shardOf } from "../../../src/controller/sharding/assignment.js";
import { addSiteController, quietLogger, shardCount, Site } from "./site.js";

export interface Reconciled {
  shard: number;
  at: number;
  /** How many objects and children the replica had in its caches. */
  cached: number;
}

const [namespace, load, form] = process.argv.slice(2);
const client = await connect();
const shards = form === "sharded" ? shardCount : undefined;
const manager = createManager(client, { name: "sites", namespace, shards, logger: quietLogger });
const caches = [manager.informer(Site), manager.informer(ConfigMap), manager.informer(Deployment)];

function tell(shard: number) {
  const cached = caches.reduce((sum, { size }) => sum + size, 0);
  process.send!({ shard, at: Date.now(), cached } satisfies Reconciled);
}

/** Every key always has more to do, so the workers never rest. */
async function keepBusy(key: string) {
  await sleep(50);
  tell(shardOf(key, shardCount));
  return { requeueAfterMs: 0 };
}

const probes = new Map<number, string>();

/** One key of each shard runs again and again. The queue stays short, so a gap in its runs is the shard's pause. */
function probe(key: string) {
  const shard = shardOf(key, shardCount);
  if (!probes.has(shard)) probes.set(shard, key);
  if (probes.get(shard) !== key) return undefined;
  tell(shard);
  return { requeueAfterMs: 50 };
}

addSiteController(manager, 4, load === "busy" ? keepBusy : probe);
process.on("disconnect", () => process.exit());
await manager.run();
await client.close();
process.exit();
