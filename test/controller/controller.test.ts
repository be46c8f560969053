import { setTimeout as sleep } from "node:timers/promises";
import { Deployment } from "kubewire/apps/v1";
import { generationChanged, NameTakenError } from "kubewire/controller";
import { ConfigMap, Event, Namespace, Secret, Service } from "kubewire/core/v1";
import { keyOf, setCondition } from "kubewire/informer";
import { beforeAll, describe, expect, test } from "vitest";
import { failure, freshClient } from "../client/support.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import {
  aWhile,
  crds,
  createGate,
  inReconcileOfSite,
  setUpSite,
  managerOn,
  Site,
  start,
  until,
  Zone,
} from "./support.js";

describe.runIf(has("cluster"))("a controller", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds: [...crds] })));
  const setUp = () => setUpSite(cluster);
  const inReconcile = () => inReconcileOfSite(cluster);

  describe("status", () => {
    test.each(["before", "after"])(
      "its own write does not wake it when the reply comes %s the event",
      async (order) => {
        const { manager, lag, sites, site, expectStatus, problems } = await setUp();
        const gate = order === "before" ? lag.events : lag.replies;
        let count = 0;
        manager.controller(Site, {
          finalizer: { name: "example.com/a", cleanUp() {} },
          watches: [{ source: Site, keys: keyOf }],
          async reconcile(_, { setStatus }) {
            if (count === 0) gate.close();
            await setStatus({ count: ++count });
          },
        });
        start(manager);
        await expectStatus({ count: 1, observedGeneration: 1 });
        await aWhile();
        gate.open();
        await aWhile();
        expect(count).toBe(1);

        await sites.status.patch(site.metadata.name, { merge: { status: { theirs: "x" } } });
        await expectStatus({ count: 2, theirs: "x", observedGeneration: 1 });
        expect(problems()).toEqual([]);
      },
    );

    test("a change during a reconcile is not hidden, nor claimed as observed", async () => {
      const { manager, lag, edit, expectStatus, problems } = await setUp();
      const [first, second] = [createGate(), createGate()];
      const seen: string[] = [];
      [first, second].forEach((gate) => gate.close());
      manager.controller(Site, {
        async reconcile({ spec }, { setStatus }) {
          await (seen.push(spec.text) === 1 ? first : second).passed();
          await setStatus({ url: spec.text });
        },
      });
      start(manager);
      await until(() => seen.length);
      lag.events.close();
      await edit("new");
      first.open();
      await expectStatus({ url: "", observedGeneration: 1 });
      lag.events.open();
      second.open();
      await expectStatus({ url: "new", observedGeneration: 2 });
      expect(seen).toEqual(["", "new"]);
      expect(problems()).toEqual([]);
    });

    test("a reconcile sees the controller's own writes while the cache is behind", async () => {
      const { manager, lag, site, statusOf } = await setUp();
      const seen: unknown[] = [];
      const urls = ["old", "new", "old"];
      const controller = manager.controller(Site, {
        async reconcile({ status }, { setStatus }) {
          await setStatus({ url: urls[seen.length] });
          seen.push(status?.url);
        },
      });
      start(manager);
      await until(() => manager.informer(Site).hasSynced && manager.informer(Site).list()[0].status);
      lag.events.close();
      for (const count of [1, 2]) {
        await until(() => seen.length === count);
        controller.enqueue(site);
      }
      await until(() => seen.length === 3);
      lag.events.open();
      await aWhile();
      expect(seen).toEqual([undefined, "old", "new"]);
      expect((await statusOf())?.url).toBe("old");
      expect(lag.writes).toEqual(Array(3).fill("PATCH a/status 200"));
    });

    test("is written only if it changes, removes what is left out, and keeps others' fields", async () => {
      const { setStatus, sites, lag, statusOf, manager, stop, namespace } = await inReconcile();
      await Promise.all([
        setStatus({ url: "a" }),
        setStatus({ url: "b", note: "n" }),
        setStatus({ note: "n", url: "b", count: undefined }),
      ]);
      expect(lag.writes).toEqual(["PATCH a/status 200", "PATCH a/status 200"]);
      await setStatus({ url: "b", observedGeneration: 7 });
      expect(await statusOf()).toEqual({ url: "b", observedGeneration: 1 });
      await setStatus({}, { observedGeneration: false });
      expect((await statusOf()) ?? {}).toEqual({});
      await setStatus({ url: "c" });

      // It has not seen this one, and so must not write over it.
      await sites.status.patch("a", { merge: { status: { theirs: "x" } } });
      expect(await failure(setStatus({ url: "d" }))).toMatchObject({ code: 409 });
      await stop();
      expect(manager.isLeader).toBe(false);

      const { client, requests } = await freshClient(cluster);
      const restarted = managerOn(client, { namespace }).manager;
      const results: unknown[] = [];
      restarted.controller(Site, {
        reconcile: async (_, context) => void results.push(await context.setStatus({ url: "c" })),
      });
      start(restarted);
      await until(() => results.length);
      expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
    });

    test("can empty a map or a list, which a plain apply cannot", async () => {
      const { setStatus, statusOf, lag } = await inReconcile();
      const full = { counts: { a: 1 }, parts: [{ name: "p", counts: { a: 1 } }] };
      for (const status of [
        full,
        { counts: {}, parts: [{ name: "p", counts: {} }] },
        full,
        { parts: [] },
        full,
        { url: "u" },
      ]) {
        await setStatus(status);
        const writes = lag.writes.length;
        await setStatus(status);
        expect(await statusOf()).toEqual({ ...status, observedGeneration: 1 });
        expect(lag.writes.length).toBe(writes);
      }
    });

    test("is not written to an object that is gone or was made anew", async () => {
      const { setStatus, sites, statusOf } = await inReconcile();
      await sites.delete("a");
      await sites.create({ metadata: { name: "a" }, spec: {} });
      await setStatus({ url: "old" });
      expect(await statusOf()).toBeUndefined();
      const other = await inReconcile();
      await other.sites.delete("a");
      await other.setStatus({ url: "old" });
      expect(await other.sites.getIfExists("a")).toBeUndefined();
    });

    test("works on built-in kinds, with lists that others share", async () => {
      const { manager, client, lag, problems } = await setUp();
      const [deployments, services] = [client.resource(Deployment), client.resource(Service)];
      const template = { metadata: { labels: { a: "a" } }, spec: { containers: [{ name: "a", image: "a" }] } };
      await deployments.create({ metadata: { name: "d" }, spec: { selector: { matchLabels: { a: "a" } }, template } });
      await deployments.status.patch("d", { merge: { status: { conditions: [{ type: "Theirs", status: "True" }] } } });
      await services.create({ metadata: { name: "s" }, spec: { ports: [{ port: 80 }] } });
      let calls = 0;
      const controller = manager.controller(Deployment, {
        async reconcile(_, { setStatus }) {
          await setStatus({ conditions: [{ type: "Ours", status: "True", lastUpdateTime: "2020-01-01T00:00:00Z" }] });
          calls++;
        },
      });
      const conditions = setCondition(undefined, { type: "Ours", status: "True", reason: "Up" });
      manager.controller(Service, { reconcile: (_, { setStatus }) => setStatus({ conditions }) });
      start(manager);
      await until(() => calls === 1 && lag.writes.length === 2);
      controller.enqueue(await deployments.get("d"));
      await until(() => calls === 2);
      expect((await deployments.get("d")).status).toMatchObject({
        observedGeneration: 1,
        conditions: [{ type: "Theirs" }, { type: "Ours" }],
      });
      expect(lag.writes.sort()).toEqual(["PATCH d/status 200", "PATCH s/status 200"]);
      expect(problems()).toEqual([]);
    });

    test("two controllers of one kind keep each other's fields", async () => {
      const { manager, lag, expectStatus } = await setUp();
      manager.controller(Site, { reconcile: (_, { setStatus }) => setStatus({ url: "u" }) });
      manager.controller(Site, { name: "notes", reconcile: (_, { setStatus }) => setStatus({ note: "n" }) });
      start(manager);
      await expectStatus({ url: "u", note: "n", observedGeneration: 1 });
      await aWhile();
      expect(lag.writes.filter((write) => write.endsWith("200")).length).toBe(2);
    });
  });

  describe("apply", () => {
    test("owns the object, and mends it after each change", async () => {
      const { manager, maps, site, problems } = await setUp();
      manager.controller(Site, {
        owns: [ConfigMap],
        reconcile: async (_, { apply }) =>
          void (await apply(ConfigMap, { metadata: { name: "child" }, data: { a: "1" } })),
      });
      start(manager);
      const mended = {
        data: { a: "1" },
        metadata: { ownerReferences: [{ uid: site.metadata.uid, controller: true }] },
      };
      for (const drift of [
        () => {},
        () => maps.patch("child", { merge: { data: { a: "2" } } }),
        () => maps.patch("child", { merge: { metadata: { ownerReferences: null } } }),
        () => maps.delete("child"),
      ]) {
        await drift();
        await expect.poll(() => maps.getIfExists("child"), patiently).toMatchObject(mended);
      }
      expect((await maps.get("child")).metadata.managedFields).toMatchObject([
        { manager: "test-site", operation: "Apply" },
      ]);
      expect(problems()).toEqual([]);
    });

    test("takes no one else's object", async () => {
      const { apply, maps, site } = await inReconcile();
      const ownedBy = (name: string) => [
        { apiVersion: Site.apiVersion, kind: "Site", name, uid: "earlier", controller: true },
      ];
      await maps.create({ metadata: { name: "theirs" }, data: { a: "theirs" } });
      await maps.apply({ metadata: { name: "rivals", ownerReferences: ownedBy("b") } }, { fieldManager: "test" });
      await maps.apply({ metadata: { name: "inherited", ownerReferences: ownedBy("a") } }, { fieldManager: "test" });
      const put = (name: string, adopt?: boolean) =>
        apply(ConfigMap, { metadata: { name }, data: { a: "ours" } }, { adopt });

      expect(await failure(put("theirs"))).toBeInstanceOf(NameTakenError);
      expect((await maps.get("theirs")).data).toEqual({ a: "theirs" });
      expect((await failure(put("rivals", true))).message).toContain("Site b controls it");
      for (const taken of [await put("theirs", true), await put("inherited")]) {
        expect(taken.metadata.ownerReferences).toMatchObject([{ uid: site.metadata.uid }]);
      }
    });

    test("sets no owner that the garbage collector could not find", async () => {
      const { apply, namespace } = await inReconcile();
      const elsewhere = { metadata: { name: namespace, namespace: "default" } };
      expect((await failure(apply(ConfigMap, elsewhere))).message).toContain("another namespace");
      expect((await failure(apply(Namespace, { metadata: { name: "x" } }))).message).toContain("pass owned: false");
      expect((await apply(ConfigMap, elsewhere, { owned: false })).metadata.ownerReferences).toBeUndefined();
    });

    test("serves a cluster-scoped owner", async () => {
      const { manager, client, namespace, maps } = await setUp();
      const errors: Error[] = [];
      manager.controller(Zone, {
        owns: [ConfigMap, Namespace],
        async reconcile(_, { apply, setStatus, event }) {
          errors.push(await failure(apply(ConfigMap, { metadata: { name: "child" } })));
          await apply(ConfigMap, { metadata: { name: "child", namespace } });
          await apply(Namespace, { metadata: { name: "zone" } });
          await setStatus({ url: "u" });
          event("Normal", "Zoned", "done");
        },
      });
      start(manager);
      await client.resource(Zone).create({ metadata: { name: "z" }, spec: {} });
      const events = client.resource(Event, { namespace: "default" });
      await until(async () => (await events.list({ fieldSelector: { reason: "Zoned" } })).items.length);
      expect((await client.resource(Zone).get("z")).status).toEqual({ url: "u" });
      expect(errors[0].message).toContain("needs metadata.namespace");
      await maps.delete("child");
      await until(() => maps.getIfExists("child"));
    });
  });

  test("holds a deletion until the clean-up is done, whatever the filter says", async () => {
    const { manager, sites, lag, site } = await setUp();
    const calls: string[] = [];
    const steps = [() => Promise.reject(new Error("not yet")), () => ({ requeueAfterMs: 1 }), () => lag.events.close()];
    const controller = manager.controller(Site, {
      filter: (_, previous) => !previous,
      reconcile: ({ metadata }) => void calls.push(`reconcile ${metadata.finalizers}`),
      finalizer: {
        name: "example.com/a",
        cleanUp: (_, { attempt }) => (calls.push(`clean ${attempt}`), steps.shift()!()),
      },
      onGone: (key) => void calls.push(`gone ${key}`),
    });
    start(manager);
    await until(() => calls.length);
    await sites.delete("a");
    await until(async () => !(await sites.getIfExists("a")));
    // The cache still shows the finalizer.
    controller.enqueue(site);
    await aWhile();
    lag.events.open();
    await expect
      .poll(() => calls, patiently)
      .toEqual(["reconcile example.com/a", "clean 1", "clean 2", "clean 1", `gone ${keyOf(site)}`]);
  });

  test("does not reconcile an object that is being deleted, nor touch others' finalizers", async () => {
    const { manager, sites } = await setUp();
    await sites.patch("a", { merge: { metadata: { finalizers: ["example.com/theirs", "example.com/a"] } } });
    await sites.delete("a");
    const calls: string[] = [];
    const finalizer = { name: "example.com/a", cleanUp: () => void calls.push("clean") };
    manager.controller(Site, { reconcile: () => void calls.push("reconcile"), finalizer });
    manager.controller(Site, { name: "plain", reconcile: () => void calls.push("plain") });
    start(manager);
    await expect
      .poll(async () => (await sites.get("a")).metadata.finalizers, patiently)
      .toEqual(["example.com/theirs"]);
    await aWhile();
    expect(calls).toEqual(["clean"]);
  });

  test("is woken through filters and mappings", async () => {
    const { manager, client, namespace, sites, edit, problems } = await setUp();
    await sites.create({ metadata: { name: "b" }, spec: {} });
    const secrets = client.resource(Secret);
    const seen: string[] = [];
    manager.controller(Site, {
      filter: generationChanged,
      watches: [
        {
          source: manager.informer(Secret, { metadataOnly: true }),
          filter: ({ metadata }) => metadata.name !== "ignored",
          keys: ({ metadata }) => [metadata.annotations?.["site"], "unwatched/a", undefined],
        },
      ],
      reconcile: ({ metadata }) => void seen.push(metadata.name),
    });
    start(manager);
    async function expectWoken(...names: string[]) {
      await until(() => seen.length >= names.length);
      expect(seen.splice(0).sort()).toEqual(names);
    }
    const naming = (site: string) => ({ annotations: { site } });
    await expectWoken("a", "b");
    await sites.patch("b", { merge: { metadata: { labels: { a: "b" } } } });
    await edit("new");
    await expectWoken("a");
    await secrets.create({ metadata: { name: "ignored", ...naming(`${namespace}/b`) } });
    await secrets.create({ metadata: { name: "s", ...naming(`${namespace}/a`) } });
    await expectWoken("a");
    await secrets.patch("s", { merge: { metadata: naming(`${namespace}/b`) } });
    await expectWoken("a", "b");
    await secrets.create({ metadata: { name: "bad", ...naming("a") } });
    await until(() => problems().length);
    expect(`${problems()[0]["error"]}`).toContain('the key of a Site is namespace/name, got "a"');
  });

  test("backs off, requeues, and keeps to its concurrency", async () => {
    const { manager, sites, site, problems } = await setUp();
    for (const name of ["b", "c", "d"]) await sites.create({ metadata: { name }, spec: {} });
    const [attempts, waits]: number[][] = [[], []];
    let [running, most] = [0, 0];
    manager.controller(Site, {
      concurrency: 2,
      backoffMs: (attempt) => waits.push(attempt),
      async reconcile({ metadata }, { attempt }) {
        most = Math.max(most, ++running);
        await sleep(20);
        running--;
        if (metadata.name !== "a") return;
        if (attempts.push(attempt) === 1) throw new Error("no");
        return { requeueAfterMs: [NaN, 0, 10][attempts.length - 2] };
      },
    });
    start(manager);
    await until(() => attempts.length === 5);
    await aWhile();
    expect(attempts).toEqual([1, 2, 3, 1, 1]);
    expect(waits).toEqual([1, 2]);
    expect(most).toBe(2);
    expect(problems()).toMatchObject([
      { level: "error", controller: "site", key: keyOf(site), attempt: 1, error: { message: "no" } },
      { error: { message: "requeueAfterMs must be 0 or more, got NaN" } },
    ]);
  });

  describe("events", () => {
    test("repeats are counted in one Event, even after the server has dropped it", async () => {
      const { event, client, site, stop, lag, problems, namespace } = await inReconcile();
      const events = client.resource(Event);
      const counts = async () => (await events.list()).items.map(({ reason, count }) => `${reason} ${count}`).sort();
      for (let count = 0; count < 100; count++) event("Warning", "Slow", "again");
      event("Normal", "Long", `a${"😀".repeat(5000)}`);
      await expect.poll(counts, patiently).toEqual(["Long 1", "Slow 100"]);
      expect((await events.list({ fieldSelector: { reason: "Slow" } })).items).toMatchObject([
        {
          type: "Warning",
          message: "again",
          involvedObject: { kind: "Site", uid: site.metadata.uid },
          source: { component: "test" },
        },
      ]);
      event("Warning", "Slow", "again");
      await expect.poll(counts, patiently).toEqual(["Long 1", "Slow 101"]);
      expect(await cluster.kubectl("events", "-n", namespace)).toContain("x101");
      await events.deleteCollection({ all: true });
      event("Warning", "Slow", "again");
      await stop();
      await expect.poll(counts, patiently).toEqual(["Slow 102"]);
      expect(lag.writes.length).toBe(5);
      expect(problems()).toEqual([]);
    });

    test("a flood is cut short, and hides no other reason", async () => {
      const { event, client } = await inReconcile();
      for (let count = 0; count < 100; count++) event("Normal", "Tick", `${count}`);
      event("Normal", "Other", "");
      const countOf = async (reason: string) =>
        (await client.resource(Event).list({ fieldSelector: { reason } })).items.length;
      await expect.poll(() => countOf("Other"), patiently).toBe(1);
      await expect.poll(() => countOf("Tick"), patiently).toBe(25);
    });

    test("one that is refused or malformed is only logged", async () => {
      const { event, client, namespace, problems } = await inReconcile();
      await client.resource(Namespace).delete(namespace);
      await until(() =>
        client
          .resource(ConfigMap)
          .create({ metadata: { name: "x" } }, { dryRun: true })
          .then(
            () => false,
            () => true,
          ),
      );
      (event as any)("Synced");
      event("Normal", "Synced", "done");
      await expect.poll(problems, patiently).toMatchObject([
        { level: "warn", message: expect.stringContaining("an Event needs") },
        { level: "warn", message: "an Event was dropped", error: { code: 403 } },
      ]);
    });
  });
});
