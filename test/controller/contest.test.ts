import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { startContestant, type Contestant } from "./contestants.js";
import { until } from "./support.js";

describe.runIf(has("cluster", "goPrograms"))("two replicas and client-go", () => {
  let cluster: Cluster;
  const everyone: Contestant[] = [];
  beforeAll(async () => void (cluster = await startCluster()));
  afterAll(async () => {
    await Promise.all(everyone.map((each) => each.end("by force")));
    await cluster?.stop();
  });

  const running = () => everyone.filter(({ hasEnded }) => !hasEnded);
  const leader = (besides?: Contestant) => running().find((each) => each !== besides && each.from !== undefined);

  /** Waits until that many of a sort are in the contest. */
  async function field(sort: Contestant["sort"], count: number) {
    const ofSort = () => running().filter((each) => each.sort === sort);
    while (ofSort().length < count) everyone.push(await startContestant(cluster, sort, "contest"));
    await until(() => ofSort().every(({ log }) => /waiting for the Lease|to acquire leader lease/.test(log)));
  }

  async function nextLeader(besides?: Contestant) {
    await until(() => leader(besides));
    return leader(besides)!;
  }

  /** Everyone is in the contest, and a replica leads. */
  async function leadingReplica() {
    await field("replica", 2);
    if ((await nextLeader()).sort === "go") await leader()!.end("cleanly");
    await nextLeader();
    await field("go", 1);
    return nextLeader();
  }

  async function expectLoss(replica: Contestant) {
    expect(await replica.exitCode()).toBe(1);
    expect(replica.log).toContain("LeadershipLostError");
  }

  test("never work at the same time", { timeout: 240_000 }, async () => {
    await field("go", 1);
    const go = await nextLeader();
    await field("replica", 2);
    await go.end("by force");

    const frozen = await leadingReplica();
    frozen.child.stdin.write("freeze\n");
    await nextLeader(frozen);
    frozen.child.kill("SIGCONT");
    await expectLoss(frozen);

    await (await leadingReplica()).end("by force");

    const cutOff = await leadingReplica();
    cutOff.proxy.refuse();
    await expectLoss(cutOff);

    const beforeRestart = await leadingReplica();
    await cluster.restartApiServer();
    const restartedAt = Date.now();
    // It goes on if the server was quick enough, and otherwise gives way.
    await until(() => beforeRestart.hasEnded || beforeRestart.to > restartedAt + 3000);

    const last = await leadingReplica();
    expect(await last.end("cleanly")).toBe(0);
    await nextLeader();

    const terms = everyone.filter(({ from }) => from !== undefined).sort((a, b) => a.from! - b.from!);
    expect(terms.length).toBeGreaterThanOrEqual(6);
    const overlaps = terms.slice(1).filter(({ from }, index) => from! < terms[index].to);
    expect(overlaps.map(({ identity }) => identity)).toEqual([]);
  });
});
