// A replica with shards that always has work. It prints the start and the end of each reconcile, unless it has lost
// its right to work in between. Usage: shard-replica IDENTITY NAMESPACE
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";

const [identity, namespace] = process.argv.slice(2);
process.stdin.resume().on("end", () => process.exit(2));

const leaderElection = { identity, leaseMs: 6000, renewDeadlineMs: 5000, retryMs: 500 };
const manager = createManager(await connect({ namespace }), { name: "test", namespace, shards: 6, leaderElection });
manager.controller(ConfigMap, {
  concurrency: 20,
  async reconcile({ metadata: { name } }, { signal }) {
    const from = Date.now();
    await sleep(50);
    const to = Date.now();
    if (!signal.aborted) console.log(JSON.stringify({ identity, name, from, to }));
    return { requeueAfterMs: 0 };
  },
});
await manager.run();
process.stdin.destroy();
