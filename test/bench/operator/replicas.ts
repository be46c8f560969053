import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { pollUntil } from "../../../src/core/async/retry.js";
import type { Reconciled } from "./replica.js";
import { shardCount } from "./site.js";

/** Replicas in processes of their own, with a log of their reconciles. `args` are those of replica.ts. */
export function createReplicas(program: string, kubeconfig: string, args: string[]) {
  const running: ChildProcess[] = [];
  const log: (Reconciled & { replica: ChildProcess })[] = [];

  async function stop(replica: ChildProcess) {
    if (replica.exitCode === null && replica.kill()) await once(replica, "exit");
    if (replica.exitCode !== 0) throw new Error("a replica did not stop cleanly");
  }

  /** Whether the running replicas were the last to work on every shard, in fair shares. */
  function isSettled() {
    const workers = [...new Map(log.map(({ shard, replica }) => [shard, replica])).values()];
    const shares = running.map((replica) => workers.filter((worker) => worker === replica).length);
    return shares.reduce((a, b) => a + b) === shardCount && Math.max(...shares) - Math.min(...shares) <= 1;
  }

  return {
    log,
    add() {
      const replica = fork(program, args, { env: { KUBECONFIG: kubeconfig } });
      replica.on("message", (message: Reconciled) => log.push({ ...message, replica }));
      running.push(replica);
    },
    removeOldest: () => stop(running.shift()!),
    removeAll: () => Promise.all(running.splice(0).map(stop)),
    async settle() {
      if (!(await pollUntil(async () => isSettled(), { intervalMs: 100, timeoutMs: 120_000 })))
        throw new Error("the replicas did not come to fair shares");
      // A replica that has just taken shards is still on its first pass over their objects.
      await sleep(1000);
    },
    cacheSizes: () => running.map((replica) => log.findLast((entry) => entry.replica === replica)!.cached),
    /** The longest gaps between two reconciles of one shard that ended after `since`, in milliseconds. */
    longestPauses(since: number) {
      const previous = new Map<number, (typeof log)[number]>();
      const longest = { moved: 0, stayed: 0 };
      for (const entry of log.toSorted((a, b) => a.at - b.at)) {
        const before = previous.get(entry.shard);
        previous.set(entry.shard, entry);
        if (!before || entry.at < since) continue;
        const fate = before.replica === entry.replica ? "stayed" : "moved";
        longest[fate] = Math.max(longest[fate], entry.at - before.at);
      }
      return longest;
    },
  };
}
