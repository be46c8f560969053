import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { ConfigMap } from "kubewire/core/v1";
import { expect, onTestFinished, test } from "vitest";
import { freshClient } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster } from "../support/shared-cluster.js";

test.runIf(has("cluster"))("no key is reconciled twice at once, or forgotten, after SIGKILL and SIGSTOP", async () => {
  const cluster = await sharedCluster();
  const { client, namespace } = await freshClient(cluster);
  const names = Array.from({ length: 18 }, (_, at) => `s${at}`);
  for (const name of names) await client.resource(ConfigMap).create({ metadata: { name } });
  const runs: { identity: string; name: string; from: number; to: number }[] = [];

  function replica(identity: string) {
    const env = { ...process.env, KUBECONFIG: cluster.kubeconfig };
    const child = spawn(process.execPath, ["test/controller/shard-replica.js", identity, namespace], { env });
    onTestFinished(() => void child.kill("SIGKILL"));
    createInterface(child.stdout).on("line", (line) => runs.push(JSON.parse(line)));
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    return { child, ended: once(child, "close").then(([code]) => ({ code, log })) };
  }

  async function expectWorkers(...identities: string[]) {
    const since = Date.now();
    const lastRuns = () => names.map((name) => runs.findLast((run) => run.name === name && run.from > since)?.identity);
    await expect.poll(() => [...new Set(lastRuns())].sort(), patiently).toEqual(identities);
  }

  const [killed, frozen] = ["killed", "frozen", "steady"].map(replica);
  await expectWorkers("frozen", "killed", "steady");
  killed.child.kill("SIGKILL");
  frozen.child.kill("SIGSTOP");
  const late = replica("late");
  await expectWorkers("late", "steady");
  frozen.child.kill("SIGCONT");
  expect(await frozen.ended).toMatchObject({ code: 1, log: expect.stringContaining("LeadershipLostError") });
  late.child.kill("SIGTERM");
  expect(await late.ended).toMatchObject({ code: 0 });
  await expectWorkers("steady");

  for (const name of names) {
    const ofKey = runs.filter((run) => run.name === name).sort((a, b) => a.from - b.from);
    expect(ofKey.filter((run, at) => at > 0 && run.from < ofKey[at - 1].to)).toEqual([]);
  }
});
