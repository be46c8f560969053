// Programs that compete for a Lease, each behind its own proxy.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { tools } from "../../scripts/tools.js";
import { startProxy } from "../support/proxy.js";
import type { SharedCluster } from "../support/shared-cluster.js";

export type Contestant = Awaited<ReturnType<typeof startContestant>>;

/** Both sorts lead at most once, and end when their standard input does. */
export async function startContestant(
  cluster: SharedCluster,
  sort: "go" | "replica",
  lease: string,
  namespace = "default",
) {
  const identity = `${sort}-${randomUUID().slice(0, 8)}`;
  const proxy = await startProxy(cluster.port);
  const kubeconfig = join(cluster.folder, identity);
  writeFileSync(kubeconfig, readFileSync(cluster.kubeconfig, "utf8").replace(cluster.url, proxy.url));
  const [program, ...args] =
    sort === "go" ? [tools.goPeer()!, "lead"] : [process.execPath, "test/controller/replica.js"];
  const child = spawn(program, [...args, namespace, lease, identity], {
    env: { ...process.env, KUBECONFIG: kubeconfig },
  });
  child.stdin.on("error", () => {});
  const ended = once(child, "close").finally(() => {
    contestant.hasEnded = true;
    return proxy.stop();
  });
  const contestant = {
    sort,
    identity,
    proxy,
    child,
    log: "",
    hasEnded: false,
    /** When it led: for a replica, from the start of its first reconcile to that of its last. */
    from: undefined as number | undefined,
    to: Infinity,
    exitCode: async (): Promise<number | null> => (await ended)[0],
    /** Go reports that it has stopped only after it has released the Lease, so the order to stop counts. */
    end(how: "cleanly" | "by force") {
      if (sort === "go") contestant.to = Math.min(contestant.to, Date.now());
      if (how === "cleanly" && sort === "go") child.stdin.end();
      else child.kill(how === "cleanly" ? "SIGTERM" : "SIGKILL");
      return contestant.exitCode();
    },
  };
  child.stderr.on("data", (text) => (contestant.log += text));
  createInterface(child.stdout).on("line", (line) => {
    const { event, at } = JSON.parse(line);
    if (event !== "stopped") contestant.from ??= at;
    if (event === "working") contestant.to = at;
    if (event === "stopped") contestant.to = Math.min(contestant.to, at);
  });
  return contestant;
}
