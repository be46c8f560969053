// What wakes a controller, and what no filter or selector may hide from it.
import { generationChanged, type Manager } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { keyOf } from "kubewire/informer";
import { NetworkPolicy } from "kubewire/networking/v1";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { aWhile, crds, createGate, Db, setUpSite, Site, start, until } from "./support.js";

describe.runIf(has("cluster"))("a controller", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds })));
  const setUp = () => setUpSite(cluster);

  describe("is not woken by its own applies", () => {
    test("even where the server stores a new version each time, and another controller does the same", async () => {
      const { manager, problems } = await setUp();
      let runs = 0;
      const controllers = ["one", "two"].map((name) =>
        manager.controller(Site, {
          name,
          owns: [NetworkPolicy, Db],
          async reconcile(_, { apply }) {
            await apply(NetworkPolicy, { metadata: { name }, spec: { podSelector: {}, ingress: [] } });
            await apply(Db, { metadata: { name, labels: {} }, spec: {} });
            runs++;
          },
        }),
      );
      start(manager);
      await until(() => runs >= 2);
      // Each is woken by the other's new children, and then they rest.
      await until(async () => {
        const before = runs;
        await aWhile();
        return runs === before;
      });
      expect(runs).toBeLessThanOrEqual(6);
      runs = 0;
      controllers[0].enqueue(manager.informer(Site).list()[0]);
      await until(() => runs);
      await aWhile();
      expect(runs).toBe(1);
      expect(problems()).toEqual([]);
    });

    test.each(["events", "replies"] as const)("so a backoff holds, though the %s come late", async (late) => {
      const { manager, lag, maps } = await setUp();
      let runs = 0;
      manager.controller(Site, {
        owns: [manager.informer(ConfigMap, { metadataOnly: true })],
        watches: [{ source: ConfigMap, keys: ({ metadata }) => `${metadata.namespace}/a` }],
        backoffMs: (attempt) => (attempt < 3 ? 0 : 600_000),
        async reconcile(_, { apply }) {
          if (++runs === 3) lag[late].close();
          await apply(ConfigMap, { metadata: { name: "child" }, data: { run: `${runs}` } });
          throw new Error("no");
        },
      });
      start(manager);
      await until(async () => (await maps.getIfExists("child"))?.data?.["run"] === "3");
      lag[late].open();
      await aWhile();
      expect(runs).toBe(3);
      await maps.patch("child", { merge: { data: { theirs: "x" } } });
      await until(() => runs > 3);
    });

    test("unless a later reconcile has read the cache without that write", async () => {
      const { manager, lag, site } = await setUp();
      const sizes: number[] = [];
      const controller = manager.controller(Site, {
        owns: [ConfigMap],
        async reconcile(_, { apply }) {
          if (sizes.length === 0) {
            lag.events.close();
            await apply(ConfigMap, { metadata: { name: "child" } });
          }
          sizes.push(manager.informer(ConfigMap).size);
        },
      });
      start(manager);
      await until(() => sizes.length === 1);
      controller.enqueue(site);
      await until(() => sizes.length === 2);
      lag.events.open();
      await expect.poll(() => sizes, patiently).toEqual([0, 0, 1]);
    });

    test("which do wake another controller of the child's kind", async () => {
      const { manager, client } = await setUp();
      let url: string | undefined;
      manager.controller(Db, { reconcile: ({ spec }, { setStatus }) => setStatus({ url: spec.text }) });
      manager.controller(Site, {
        owns: [Db],
        reconcile: async (_, { apply }) =>
          void (url = (await apply(Db, { metadata: { name: "db" }, spec: { text: "t" } })).status?.url),
      });
      start(manager);
      await until(() => url);
      expect((await client.resource(Db).get("db")).status).toEqual({ url: "t" });
    });
  });

  describe("with a finalizer", () => {
    const name = "example.com/a";

    function declare(manager: Manager, options: object = {}) {
      const calls: string[] = [];
      const note = (what: string) => (site: { metadata: { name: string } }) =>
        void calls.push(`${what} ${site.metadata.name}`);
      const finalizer = { name, cleanUp: note("clean") };
      const controller = manager.controller(Site, { finalizer, reconcile: note("reconcile"), ...options });
      return { calls, controller, ...start(manager) };
    }

    async function setUpFinalized() {
      const parts = await setUp();
      const { sites } = parts;
      const label = (value: string | null) => sites.patch("a", { merge: { metadata: { labels: { mine: value } } } });
      await label("yes");
      return {
        ...parts,
        label,
        untilFinalized: () =>
          expect.poll(async () => (await sites.get("a")).metadata.finalizers, patiently).toEqual([name]),
        untilGone: () => until(async () => !(await sites.getIfExists("a"))),
        replace: () => sites.update("a", ({ spec }) => ({ metadata: { name: "a" }, spec })),
      };
    }

    test.each([{ filter: generationChanged }, { labelSelector: "mine" }])(
      "puts it back, in spite of %o",
      async (options) => {
        const { manager, sites, replace, untilFinalized, untilGone } = await setUpFinalized();
        const { calls } = declare(manager, options);
        await until(() => calls.length);
        await replace();
        await untilFinalized();
        expect(calls).not.toContain("clean a");
        await sites.delete("a");
        await untilGone();
        expect(calls).toContain("clean a");
      },
    );

    test("cleans up after an object that was deleted before it could be put back", async () => {
      const { manager, sites, lag, replace } = await setUpFinalized();
      const { calls } = declare(manager);
      await until(() => calls.length);
      lag.events.close();
      await replace();
      await sites.delete("a");
      await sites.create({ metadata: { name: "a" }, spec: {} });
      lag.events.open();
      await expect.poll(() => calls, patiently).toEqual(["reconcile a", "clean a", "reconcile a"]);
    });

    test("cleans up late, however often the reconcile had failed before", async () => {
      const { manager, sites, replace } = await setUpFinalized();
      let cleanUps = 0;
      manager.controller(Site, {
        backoffMs: () => 0,
        finalizer: { name, cleanUp: () => Promise.reject(new Error(`clean-up ${++cleanUps}`)) },
        async reconcile(_, { attempt }) {
          if (attempt === 12) {
            await replace();
            await sites.delete("a");
            await vi.waitUntil(() => manager.informer(Site).size === 0, patiently);
          }
          throw new Error("no");
        },
      });
      start(manager);
      await expect.poll(() => cleanUps, patiently).toBe(10);
      await aWhile();
      expect(cleanUps).toBe(10);
    });

    test("leaves the clean-up to the kind's first controller, if the manager's own name set it", async () => {
      const { manager, sites, untilGone } = await setUpFinalized();
      await sites.patch("a", { merge: { metadata: { finalizers: [name] } } }, { fieldManager: "test" });
      await sites.delete("a");
      const cleaners: string[] = [];
      for (const label of ["mine", "other"]) {
        const cleanUp = () => aWhile().then(() => void cleaners.push(label));
        manager.controller(Site, { name: label, labelSelector: label, finalizer: { name, cleanUp }, reconcile() {} });
      }
      start(manager);
      await untilGone();
      await aWhile();
      expect(cleaners).toEqual(["mine"]);
    });

    test("leaves alone an object that its filter never let through", async () => {
      const { manager, sites, maps, site } = await setUp();
      await sites.create({ metadata: { name: "b" }, spec: { text: "mine" } });
      const { calls, controller } = declare(manager, {
        filter: ({ spec }: any) => spec.text === "mine",
        watches: [{ source: ConfigMap, keys: () => [keyOf(site), `${site.metadata.namespace}/b`] }],
      });
      await until(() => calls.length);
      controller.enqueue(site);
      await maps.create({ metadata: { name: "trigger" } });
      await until(() => calls.length === 2);
      expect(await sites.get("a")).toEqual(site);
      await sites.delete("a");
      await sites.delete("b");
      await expect.poll(() => calls, patiently).toEqual(["reconcile b", "reconcile b", "clean b"]);
    });

    test.each(["running", "restarted before", "restarted after"])(
      "cleans up at the deletion of an object that left its selector, %s",
      async (when) => {
        const { manager, restart, sites, label, untilFinalized, untilGone } = await setUpFinalized();
        let gone = 0;
        const options = { labelSelector: "mine", onGone: () => void gone++ };
        let operator = declare(manager, options);
        await untilFinalized();
        await label(null);
        await until(() => gone);
        if (when !== "running") await operator.stop();
        if (when === "restarted before") operator = declare(restart().manager, options);
        await aWhile();
        expect(operator.calls).not.toContain("clean a");
        await sites.delete("a");
        if (when === "restarted after") operator = declare(restart().manager, options);
        await untilGone();
        expect(operator.calls).toContain("clean a");
      },
    );

    test.each([{ labelSelector: "other" }, { filter: () => false }])(
      "leaves the clean-up to the installation that set it, with %o",
      async (options) => {
        const { manager, restart, sites, untilFinalized } = await setUpFinalized();
        const theirs = declare(manager, { name: "theirs" });
        await untilFinalized();
        await theirs.stop();
        await sites.delete("a");
        const next = restart().manager;
        const { calls } = declare(next, options);
        await until(() => next.isLeader);
        await aWhile();
        expect(calls).toEqual([]);
        await untilFinalized();
      },
    );
  });

  test("drops a delay with its object", async () => {
    const { manager, sites } = await setUp();
    let [isReconciled, gone] = [false, 0];
    const gate = createGate();
    manager.controller(Site, {
      async reconcile() {
        gate.close();
        isReconciled = true;
        await gate.passed();
        return { requeueAfterMs: 100 };
      },
      onGone: () => void gone++,
    });
    start(manager);
    await until(() => isReconciled);
    await sites.delete("a");
    await until(() => manager.informer(Site).size === 0);
    gate.open();
    await aWhile();
    expect(gone).toBe(1);
  });

  test("names a reconcile that does not return, again and again, and at shutdown", async () => {
    const { restart, site } = await setUp();
    const { manager, problems } = restart({ shutdownMs: 0 });
    manager.controller(Site, { warnAfterMs: 20, reconcile: () => new Promise(() => {}) });
    const { stop } = start(manager);
    await until(() => problems().length > 1);
    const named = { level: "warn", controller: "site", key: keyOf(site) };
    expect(problems()[1]).toMatchObject({ ...named, message: "a reconcile has not returned" });
    await stop();
    expect(problems()).toContainEqual(
      expect.objectContaining({ ...named, message: expect.stringContaining("told to stop") }),
    );
  });

  test.each([
    [{ requeue: true }, 'cannot have "requeue"'],
    [5000, "must be an object, got"],
  ])("refuses the result %j", async (result, message) => {
    const { manager, problems } = await setUp();
    manager.controller(Site, { reconcile: () => result as never });
    start(manager);
    await until(() => problems().length);
    expect(`${problems()[0]["error"]}`).toContain(message);
  });
});
