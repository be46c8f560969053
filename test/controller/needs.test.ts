// Several namespaces, optional kinds, narrower caches, time limits and pruning.
import { once } from "node:events";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect, isForbidden, isNotFound, type Fetch } from "kubewire/client";
import { ConfigMap, Event, Secret } from "kubewire/core/v1";
import { defineCrd } from "kubewire/crd";
import { keyOf, withOwner } from "kubewire/informer";
import { RoleBinding } from "kubewire/rbac/v1";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { failure } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { aWhile, crds, createGate, firstContext, managerOn, setUpSite, Site, start, until } from "./support.js";

/** The server checks rights when a watch begins, so short watches show a change of rights soon. */
const shortWatches =
  (next: Fetch): Fetch =>
  (url, init) =>
    next(url.replace(/timeoutSeconds=\d+/, "timeoutSeconds=1"), init);

describe.runIf(has("cluster"))("a controller", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds })));
  const setUp = () => setUpSite(cluster);

  test("works in each of its namespaces with a Role in each, and outlasts the loss of one", async () => {
    const [shop, blog, other] = await Promise.all([setUp(), setUp(), setUp()]);
    const impersonate = { user: `system:serviceaccount:${shop.namespace}:test` };
    const settings = {
      kubeconfig: cluster.kubeconfig,
      namespace: shop.namespace,
      impersonate,
      wrapFetch: shortWatches,
    };
    const client = await connect(settings);
    const gone: string[] = [];
    function operator() {
      const parts = managerOn(client, { namespace: undefined, namespaces: [shop.namespace, blog.namespace] });
      const controller = parts.manager.controller(Site, {
        owns: [ConfigMap],
        onGone: (key) => void gone.push(key),
        async reconcile({ spec }, { apply, setStatus }) {
          await apply(ConfigMap, { metadata: { name: "child" }, data: { text: spec.text } });
          await setStatus({ url: spec.text }, { observedGeneration: false });
        },
      });
      return { ...parts, controller };
    }
    const refusal = await start(operator().manager).ended;
    expect(refusal).toSatisfy(isForbidden);
    expect(refusal.message).toMatch(/\); apply the roles from manager.rbac\(\)$/);

    const { manager, controller, lines } = operator();
    const rbac = manager.rbac();
    expect(rbac.map(({ kind }) => kind)).toEqual(["ServiceAccount", "Role", "RoleBinding", "Role", "RoleBinding"]);
    const grant = (namespace: string) =>
      shop.client.applyManifest(
        rbac.filter(({ metadata }) => metadata?.namespace === namespace),
        { fieldManager: "test" },
      );
    await grant(shop.namespace);
    await until(() => client.resource(Site).list());
    start(manager);
    await shop.expectStatus({ url: "" });
    await grant(blog.namespace);
    await blog.expectStatus({ url: "" });
    const sites = manager.informer(Site);
    expect(sites.list().map(keyOf).sort()).toEqual([keyOf(shop.site), keyOf(blog.site)].sort());
    expect(() => sites.get("a", other.namespace)).toThrow("does not watch the namespace");
    expect(() => sites.get("a")).toThrow("a lookup must name one");

    lines.length = 0;
    await blog.client.resource(RoleBinding).deleteCollection({ all: true });
    await until(() =>
      lines.some(({ message, kind }) => message === "waiting for rights in a namespace" && kind === "Site"),
    );
    expect(() => sites.get("a", blog.namespace)).toThrow("has no rights in the namespace");
    controller.enqueue(blog.site);
    await Promise.all([shop.edit("new"), blog.edit("new")]);
    await shop.expectStatus({ url: "new" });
    await grant(blog.namespace);
    await blog.expectStatus({ url: "new" });
    expect(gone).toEqual([]);
    expect(await other.statusOf()).toBeUndefined();
  });

  test("starts on an optional kind when its CRD appears, and stops when it goes", async () => {
    const names = { group: "optional.example.com", kind: "Probe", plural: "probes", scope: "Namespaced" } as const;
    const { crd, versions } = defineCrd({ ...names, versions: { v1: { spec: z.object({}) } } });
    const Probe = versions.v1;
    const { manager, restart, client, problems } = await setUp();
    const required = restart().manager;
    required.controller(Site, { owns: [Probe], reconcile() {} });
    const error = await start(required).ended;
    expect(error).toSatisfy(isNotFound);
    expect(error.message).toContain("has no optional.example.com/v1 Probe; install its CRD");

    const calls: string[] = [];
    manager.controller(Probe, {
      optional: true,
      reconcile: () => void calls.push("probe"),
      onGone: () => void calls.push("gone"),
    });
    manager.controller(Site, {
      owns: [{ source: Probe, optional: true }],
      async reconcile(_, { apply, isServed }) {
        calls.push("site");
        if (isServed(Probe)) await apply(Probe, { metadata: { name: "a" }, spec: {} }).catch(() => {});
      },
    });
    start(manager);
    const probes = manager.informer(Probe);
    await until(() => calls.length);
    for (const _ of [1, 2]) {
      expect(probes.isServed).toBe(false);
      expect(probes.get("a")).toBeUndefined();
      calls.length = 0;
      await client.resource(CustomResourceDefinition).create(crd);
      await until(() => calls.includes("probe"));
      await client.resource(CustomResourceDefinition).delete(crd.metadata.name, { wait: true });
      await until(() => calls.includes("gone") && !probes.isServed);
    }
    expect(problems().filter(({ level }) => level === "error")).toEqual([]);
  });

  test.each([
    { select: { spec: { text: true } } },
    { metadataOnly: true },
    {
      transform: ({ apiVersion, kind, metadata: { name, namespace, uid, resourceVersion } }: any) => ({
        apiVersion,
        kind,
        metadata: { name, namespace, uid, resourceVersion },
      }),
    },
  ])("caches less with %o, and still finalizes, owns and sets the status safely", async (narrowing) => {
    const { manager, client, sites, site, maps, expectStatus, edit, problems } = await setUp();
    await sites.patch("a", { merge: { metadata: { annotations: { kept: "yes" } }, spec: { text: "kept" } } });
    await sites.status.patch("a", { merge: { status: { theirs: "x" } } });
    const seen: any[] = [];
    manager.controller(Site, {
      ...(narrowing as {}),
      owns: [manager.informer(ConfigMap, narrowing.select ? { select: {} } : (narrowing as {}))],
      finalizer: { name: "example.com/a", cleanUp: (object) => void seen.push(object) },
      async reconcile(object, { apply, setStatus, event }) {
        await apply(ConfigMap, { metadata: { name: "child" }, data: { a: "1" } });
        await setStatus(seen.push(object) === 1 ? { counts: { a: 1 }, url: "u" } : { counts: {} });
        event("Normal", "Synced", "done");
      },
    });
    start(manager);
    await expectStatus({ counts: { a: 1 }, url: "u", theirs: "x", observedGeneration: 2 });
    await aWhile();
    expect(seen.length).toBe(1);
    expect((await maps.get("child")).metadata.ownerReferences).toMatchObject([
      { kind: "Site", uid: site.metadata.uid },
    ]);
    await maps.delete("child");
    await expectStatus({ counts: {}, theirs: "x", observedGeneration: 2 });
    expect(await edit("kept")).toMatchObject({ metadata: { annotations: { kept: "yes" }, generation: 2 } });
    await sites.delete("a", { wait: true });
    expect(seen.at(-1).metadata.deletionTimestamp).toBeDefined();
    for (const object of seen) expect(object.status).toBeUndefined();
    expect((await client.resource(Event).list()).items[0].involvedObject.kind).toBe("Site");
    expect(problems()).toEqual([]);
  });

  test("gives up on a reconcile after timeoutMs, but never runs its key twice at once", async () => {
    const { manager, sites, problems, site } = await setUp();
    await sites.create({ metadata: { name: "b" }, spec: {} });
    const calls: string[] = [];
    const gate = createGate();
    gate.close();
    let lateWrite: unknown;
    const controller = manager.controller(Site, {
      timeoutMs: 200,
      backoffMs: () => 0,
      async reconcile({ metadata: { name } }, { signal, attempt, setStatus }) {
        calls.push(`${name} ${attempt}`);
        if (name !== "a" || attempt > 1) return;
        await once(signal, "abort");
        lateWrite = await failure(setStatus({ url: "late" }));
        await gate.passed();
      },
    });
    start(manager);
    await until(() => lateWrite && calls.includes("b 1"));
    controller.enqueue(site);
    await aWhile();
    expect(calls).toEqual(["a 1", "b 1"]);
    gate.open();
    await until(() => calls.includes("a 2"));
    expect(`${lateWrite}`).toContain("took longer than 200 ms");
    expect(problems()).toMatchObject([{ message: "a reconcile failed", key: keyOf(site), error: lateWrite }]);
  });

  describe("with prune", () => {
    async function setUpPruning(isCachedWhole = true, filter = () => true) {
      const parts = await setUp();
      const { manager, site, maps } = parts;
      const plan = { names: ["a", "b"], outcome: (): any => undefined, runs: 0 };
      const controller = manager.controller(Site, {
        prune: true,
        owns: [{ source: isCachedWhole ? ConfigMap : manager.informer(ConfigMap, { select: {} }), filter }],
        backoffMs: () => 600_000,
        async reconcile(_, { apply }) {
          for (const name of plan.names) await apply(ConfigMap, { metadata: { name } });
          plan.runs++;
          return plan.outcome();
        },
      });
      const names = async () => (await maps.list()).items.map(({ metadata }) => metadata.name);
      async function reconcileWith(change: Partial<typeof plan>) {
        const { runs } = Object.assign(plan, change);
        controller.enqueue(site);
        await until(() => plan.runs > runs);
      }
      return { ...parts, plan, names, reconcileWith };
    }

    test.each([true, false])(
      "deletes only its own children, after a whole success (whole cache: %s)",
      async (isWhole) => {
        const { manager, maps, site, plan, names, reconcileWith, client } = await setUpPruning(isWhole);
        await maps.create(withOwner({ metadata: { name: "users" }, data: { a: "1" } }, site));
        const sibling = await firstContext(manager, { name: "sibling", owns: [] });
        await sibling.apply(ConfigMap, { metadata: { name: "siblings" } });
        await sibling.apply(Secret, { metadata: { name: "b" } });
        await until(() => plan.runs > 1);
        await reconcileWith({ names: ["a"], outcome: () => Promise.reject(new Error("no")) });
        await reconcileWith({ outcome: () => ({ requeueAfterMs: 600_000 }) });
        await aWhile();
        expect(await names()).toEqual(["a", "b", "siblings", "users"]);
        await reconcileWith({ outcome() {} });
        const { runs } = plan;
        await expect.poll(names, patiently).toEqual(["a", "siblings", "users"]);
        await aWhile();
        expect(plan.runs).toBe(runs);
        await client.resource(Secret).get("b");
      },
    );

    test.each(["edited", "orphaned"])(
      "deletes nothing for an owner that was %s behind the cache's back",
      async (how) => {
        const { manager, sites, edit, lag, plan, names, reconcileWith } = await setUpPruning();
        start(manager);
        await until(() => plan.runs && manager.informer(ConfigMap).size === 2);
        lag.events.close();
        await (how === "edited" ? edit("new") : sites.delete("a", { propagationPolicy: "Orphan" }));
        await reconcileWith({ names: [] });
        await aWhile();
        expect(await names()).toEqual(["a", "b"]);
        lag.events.open();
      },
    );

    test.each([
      { name: "Secret", kind: Secret as unknown as typeof Site, fields: {} },
      { name: "Site", kind: Site, fields: { spec: {} } },
    ])("deletes nothing that a $name came to want again during its reconcile", async ({ kind, fields }) => {
      const { manager, client, maps } = await setUp();
      const owners = client.resource(kind);
      const want = (child: string) => owners.patch("owner", { merge: { metadata: { annotations: { child } } } });
      await owners.create({ ...fields, metadata: { name: "owner", annotations: { child: "kept" } } } as never);
      const wanted: string[] = [];
      manager.controller(kind, {
        prune: true,
        owns: [ConfigMap],
        fieldSelector: { "metadata.name": "owner" },
        async reconcile({ metadata: { annotations } }, { apply }) {
          const name = annotations!["child"];
          await apply(ConfigMap, { metadata: { name } });
          if (name === "passing") await want("kept").then(aWhile);
          wanted.push(name);
        },
      });
      start(manager);
      const { metadata } = await vi.waitUntil(() => maps.getIfExists("kept"), patiently);
      await want("passing");
      await until(async () => wanted.includes("passing") && !(await maps.getIfExists("passing")));
      expect((await maps.get("kept")).metadata.uid).toBe(metadata.uid);
    });

    test.each([true, false])("finds a child that the cache did not show yet (filter: %s)", async (passes) => {
      const { manager, lag, plan, names, reconcileWith } = await setUpPruning(true, () => passes);
      start(manager);
      await until(() => plan.runs);
      lag.events.close();
      await reconcileWith({ names: ["a", "b", "c"] });
      await reconcileWith({ names: ["a", "b"] });
      lag.events.open();
      await expect.poll(names, patiently).toEqual(["a", "b"]);
    });
  });

  test("that sets no status has no rights on it", async () => {
    const { manager } = await setUp();
    const { setStatus } = await firstContext(manager, { setsStatus: false });
    expect(JSON.stringify(manager.rbac())).not.toContain("sites/status");
    expect((await failure(setStatus({}))).message).toContain("setsStatus: false");
  });
});
