import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { connect, ConnectionError, type Fetch } from "kubewire/client";
import { generationChanged, LeadershipLostError, type ManagerOptions } from "kubewire/controller";
import { Lease } from "kubewire/coordination/v1";
import { ConfigMap } from "kubewire/core/v1";
import { keyOf, withOwner } from "kubewire/informer";
import { Registry } from "prom-client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { leaseSettings } from "../../src/controller/election/settings.js";
import { rebalanced, shardOf, type Members } from "../../src/controller/sharding/assignment.js";
import { createGroupLock } from "../../src/controller/sharding/group-lock.js";
import { freshClient } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { aWhile, crds, createGate, Db, managerOn, Site, start, until } from "./support.js";

test("a key's shard never changes between releases", () => {
  expect(shardOf("123456789", 2 ** 32)).toBe(0xcbf43926);
});

test("shares are fair, and a replica that comes or goes moves no other shard", () => {
  const changes = fc.array(fc.constantFrom("a", "b", "c", "d", "e"), { maxLength: 20 });
  const property = fc.property(fc.integer({ min: 1, max: 20 }), changes, (count, identities) => {
    let members: Members = {};
    for (const identity of identities) {
      const { [identity]: leaving, ...others } = members;
      const next = rebalanced(
        leaving ? others : { ...others, [identity]: { shards: [], leaseSeconds: 1, renewTime: "" } },
        count,
      );
      const sizes = Object.values(next).map(({ shards }) => shards.length);
      const all = Object.values(next).flatMap(({ shards }) => shards);
      expect(all.toSorted((a, b) => a - b)).toEqual(sizes.length > 0 ? [...Array(count).keys()] : []);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
      for (const [other, { shards }] of Object.entries(others)) {
        const [smaller, larger] = leaving ? [shards, next[other].shards] : [next[other].shards, shards];
        expect(larger).toEqual(expect.arrayContaining(smaller));
      }
      members = next;
    }
  });
  fc.assert(property, { seed: 1 });
});

describe.runIf(has("cluster"))("replicas with shards", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds })));
  const count = 18;

  /** Each reconcile asks to run again, so there is always work that two replicas could both take. */
  async function setUp(leaseMs = 600_000) {
    const { client, namespace } = await freshClient(cluster);
    const sites = client.resource(Site);
    const created = await Promise.all(
      Array.from({ length: count }, (_, at) => sites.create({ metadata: { name: `s${at}` }, spec: {} })),
    );
    const keys = created.map(keyOf);
    const [running, lastRunBy] = [new Map<string, string>(), new Map<string, string>()];
    const faults: string[] = [];
    const slow = { key: "", gate: createGate() };

    async function replica(identity: string, options: Partial<ManagerOptions> = {}) {
      const link = { isCut: false };
      const wrapFetch =
        (next: Fetch): Fetch =>
        (url, init) =>
          link.isCut ? Promise.reject(new ConnectionError("cut")) : next(url, init);
      const own = await connect({ kubeconfig: cluster.kubeconfig, namespace, wrapFetch });
      onTestFinished(() => own.close());
      const leaderElection = { identity, leaseMs, renewDeadlineMs: (leaseMs * 2) / 3, retryMs: 300 };
      const { manager, problems } = managerOn(own, { shards: 6, leaderElection, ...options });
      const controller = manager.controller(Site, {
        concurrency: count,
        owns: [ConfigMap],
        onGone: (key) => void (keys.includes(key) && faults.push(`${identity} took ${key} for gone`)),
        async reconcile(site, { apply }) {
          const key = keyOf(site);
          if (running.has(key)) faults.push(`${identity} and ${running.get(key)} both have ${key}`);
          running.set(key, identity);
          try {
            await apply(ConfigMap, { metadata: { name: site.metadata.name }, data: { text: site.spec.text } });
            await (key === slow.key ? slow.gate.passed() : sleep(60));
            lastRunBy.set(key, identity);
          } finally {
            running.delete(key);
          }
          return { requeueAfterMs: 10 };
        },
      });
      manager
        .informer(Site)
        .on("delete", (site) => keys.includes(keyOf(site)) && faults.push("a handler saw a deletion"));
      return { manager, controller, link, problems, ...start(manager) };
    }

    /** Waits until every key has been reconciled anew, by exactly these replicas. */
    async function expectWorkers(...identities: string[]) {
      lastRunBy.clear();
      const workers = () => (keys.every((key) => lastRunBy.has(key)) ? [...new Set(lastRunBy.values())].sort() : []);
      await expect.poll(workers, patiently).toEqual(identities);
    }
    const holders = async () =>
      (await client.resource(Lease).list()).items
        .flatMap(({ metadata, spec }) => (metadata.name.includes("-shard-") ? spec!.holderIdentity!.split("_")[0] : []))
        .sort();
    return { client, sites, keys, faults, slow, lastRunBy, replica, expectWorkers, holders };
  }

  test("share the work and the cache as they come and go", async () => {
    const { client, sites, keys, faults, lastRunBy, replica, expectWorkers, holders } = await setUp();
    const registry = new Registry();
    const one = await replica("one", { metrics: { registry } });
    await expectWorkers("one");
    const [two, three] = [await replica("two"), await replica("three")];
    await expect.poll(holders, patiently).toEqual(["one", "one", "three", "three", "two", "two"]);
    for (const kind of [Site, ConfigMap]) {
      const sizes = () => [one, two, three].reduce((sum, { manager }) => sum + manager.informer(kind).size, 0);
      await expect.poll(sizes, patiently).toBe(count);
    }
    const mine = one.manager.informer(Site).list().map(keyOf);
    const theirs = keys.find((key) => !mine.includes(key))!;
    expect(one.manager.informer(ConfigMap).list().map(keyOf).sort()).toEqual(mine.toSorted());
    expect(() => one.manager.informer(Site).getByKey(theirs)).toThrow("none of this replica's shards");
    expect(() => one.manager.informer(ConfigMap).getByKey(theirs)).toThrow("none of this replica's shards");
    expect(one.manager.informer(ConfigMap).get("absent")).toBeUndefined();
    expect(await registry.metrics()).toContain("kubewire_shards_held 2");
    one.controller.enqueue(theirs);

    // These changes fall into the handover.
    const stopped = two.stop();
    await Promise.all(keys.map((key) => sites.patch(key.split("/")[1], { merge: { spec: { text: "new" } } })));
    keys.push(keyOf(await sites.create({ metadata: { name: "late" }, spec: { text: "new" } })));
    expect(await stopped).toBeUndefined();
    await expect.poll(holders, patiently).toEqual(["one", "one", "one", "three", "three", "three"]);
    const texts = async () => (await client.resource(ConfigMap).list()).items.map(({ data }) => data?.["text"]);
    await expect.poll(texts, patiently).toEqual(keys.map(() => "new"));
    for (const key of mine) expect(lastRunBy.get(key)).toBe("one");
    await Promise.all([one.stop(), three.stop()]);
    expect((await client.resource(Lease).get("test")).spec?.holderIdentity).toBe("");
    expect(faults).toEqual([]);
    expect(one.problems()).toEqual([]);
  });

  test("wait for each other when sharding is turned on, changed and turned off", async () => {
    const { faults, replica, expectWorkers } = await setUp();
    let old = [await replica("plain", { shards: undefined })];
    let oldNames = ["plain"];
    for (const [names, shards] of [
      [["a", "b"], 4],
      [["c", "d"], 3],
      [["e"], undefined],
    ] as const) {
      await expectWorkers(...oldNames);
      const next = await Promise.all(names.map((name) => replica(name, { shards })));
      await until(() => next.every(({ manager }) => manager.isReady));
      for (const [at, { stop }] of old.entries()) {
        await aWhile();
        await expectWorkers(...oldNames.slice(at));
        await stop();
      }
      [old, oldNames] = [next, [...names]];
    }
    await expectWorkers("e");
    expect(faults).toEqual([]);
  });

  test("take over from one that loses its connection, which stops first", async () => {
    const { faults, replica, expectWorkers } = await setUp(6000);
    const [, cut] = [await replica("one"), await replica("two")];
    await expectWorkers("one", "two");
    cut.link.isCut = true;
    expect(await cut.ended).toBeInstanceOf(LeadershipLostError);
    await expectWorkers("one");
    expect(faults).toEqual([]);
  });

  test("keep a shard whose reconcile has not returned, and go on with its other keys", async () => {
    const { keys, faults, slow, lastRunBy, replica, expectWorkers, holders } = await setUp();
    await replica("one", { shards: 2 });
    await expectWorkers("one");
    const [stuck, neighbour] = keys.filter((key) => shardOf(key, 2) === 1);
    slow.gate.close();
    slow.key = stuck;
    await replica("two", { shards: 2 });
    await sleep(1500);
    lastRunBy.clear();
    await until(() => lastRunBy.has(neighbour));
    expect(await holders()).toEqual(["one", "one"]);
    slow.gate.open();
    await expectWorkers("one", "two");
    expect(faults).toEqual([]);
  });

  test.each(["allShards", "watches", "owns"])(
    "take up a shard's objects that were cached already, because of %s",
    async (cause) => {
      const { client, namespace } = await freshClient(cluster);
      const keys: string[] = [];
      const candidates = Array.from({ length: 200 }, (_, at) => `n${at}`);
      const nameIn = (shard: number) => candidates.find((name) => shardOf(`${namespace}/${name}`, 6) === shard)!;
      // With two replicas, each Db is cached on one for its owner's sake, and reconciled on the other.
      for (const shard of [0, 1, 2, 3, 4, 5]) {
        const site = await client.resource(Site).create({ metadata: { name: nameIn((shard + 3) % 6) }, spec: {} });
        const db = withOwner({ metadata: { name: nameIn(shard) }, spec: {} }, site);
        keys.push(keyOf(await client.resource(Db).create(db)));
      }
      keys.sort();
      function replica() {
        const { manager, lines } = managerOn(client, { shards: 6, leaderElection: { leaseMs: 600_000, retryMs: 300 } });
        const reconciled: string[] = [];
        if (cause === "allShards") manager.informer(Db, { allShards: true });
        const sources = { watches: [{ source: Db, keys: () => undefined }], owns: [Db] };
        if (cause !== "allShards") manager.controller(Site, { [cause]: sources[cause as "owns"], reconcile() {} });
        manager.controller(Db, {
          filter: generationChanged,
          finalizer: { name: "example.com/db", cleanUp() {} },
          reconcile: (db) => void reconciled.push(keyOf(db)),
        });
        const shardsTaken = () => lines.filter(({ message }) => message === "took a shard").length;
        return { reconciled, shardsTaken, ...start(manager) };
      }
      const first = replica();
      await expect.poll(() => first.reconciled.toSorted(), patiently).toEqual(keys);
      const second = replica();
      await until(() => second.shardsTaken() === 3);
      await aWhile();
      await first.stop();
      // Once each, so the shards that it had already were left in peace.
      await expect.poll(() => second.reconciled.toSorted(), patiently).toEqual(keys);
    },
  );

  test("wait for the Leases of a member that was dropped and has come back", async () => {
    const { client, namespace } = await freshClient(cluster);
    const [stayer, returner] = ["stayer", "returner"].map((identity) =>
      createGroupLock(client, leaseSettings({ name: "group", identity }, namespace), 2, () => {}),
    );
    const { signal } = new AbortController();
    await returner.acquire(signal);
    await stayer.acquire(signal);
    await returner.release();
    await stayer.renew(signal);
    expect(stayer.hasLeft("returner")).toBe(true);
    await returner.acquire(signal);
    await stayer.renew(signal);
    expect(stayer.hasLeft("returner")).toBe(false);
  });

  test("without rights on Leases, are not told to turn off the election that they need", async () => {
    const { namespace } = await freshClient(cluster);
    const client = await connect({ kubeconfig: cluster.kubeconfig, namespace, impersonate: { user: "nobody" } });
    onTestFinished(() => client.close());
    const { manager } = managerOn(client, { shards: 2, leaderElection: true });
    manager.add(() => {});
    expect((await start(manager).ended).message).toMatch(/leases.*\); apply the roles from manager.rbac\(\)$/);
  });

  test("run a leader's task on one of them, with the rights from rbac()", async () => {
    const { client: admin, namespace } = await freshClient(cluster);
    const impersonate = { user: `system:serviceaccount:${namespace}:test` };
    const client = await connect({ kubeconfig: cluster.kubeconfig, namespace, impersonate });
    const leaders: number[] = [];
    const replicas = [0, 1].map((index) => {
      const parts = managerOn(client, { shards: 2, leaderElection: { retryMs: 100 } });
      parts.manager.controller(Site, { reconcile() {} });
      parts.manager.informer(Site, { allShards: true });
      parts.manager.add(() => leaders.push(index));
      return parts;
    });
    await admin.applyManifest(replicas[0].manager.rbac(), { fieldManager: "test" });
    await until(() => client.resource(Site).list());
    for (const name of ["a", "b", "c", "d"]) await admin.resource(Site).create({ metadata: { name }, spec: {} });
    const runs = replicas.map(({ manager }) => start(manager));
    await until(
      () => leaders.length && replicas.every(({ lines }) => lines.some(({ message }) => message === "took a shard")),
    );
    expect(leaders.length).toBe(1);
    for (const { manager } of replicas) expect(manager.informer(Site).size).toBe(4);
    expect(await runs[leaders[0]].stop()).toBeUndefined();
    await until(() => leaders.length === 2);
    expect(replicas.flatMap(({ problems }) => problems())).toEqual([]);
  });
});
