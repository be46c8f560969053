// Whose an object is, and whose a field is.
import { select } from "kubewire";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect } from "kubewire/client";
import { NameTakenError, type Manager } from "kubewire/controller";
import { ConfigMap, Secret } from "kubewire/core/v1";
import { defineCrd } from "kubewire/crd";
import { withOwner } from "kubewire/informer";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { failure, freshClient } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { crds, Db, firstContext, inReconcileOfSite, managerOn, setUpSite, Site, start, until } from "./support.js";

describe.runIf(has("cluster"))("a controller's ownership", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds })));
  const setUp = () => setUpSite(cluster);
  const inReconcile = () => inReconcileOfSite(cluster);
  const child = (data: Record<string, string>, name = "child") => ({ metadata: { name }, data });

  describe("of objects", () => {
    test.each([undefined, "test"])("a status or a finalizer under %s does not make one ours", async (fieldManager) => {
      const { manager, client } = await setUp();
      const dbs = client.resource(Db);
      await dbs.create({ metadata: { name: "shop" }, spec: { text: "theirs" } });
      manager.controller(Db, {
        fieldManager,
        finalizer: { name: "example.com/db", cleanUp() {} },
        reconcile: (_, { setStatus }) => setStatus({ url: "u" }),
      });
      const { apply } = await firstContext(manager, { owns: [Db], fieldManager });
      await until(async () => (await dbs.get("shop")).status);
      const before = await dbs.get("shop");
      const error = await failure(apply(Db, { metadata: { name: "shop" }, spec: { text: "ours" } }));
      expect(error).toBeInstanceOf(NameTakenError);
      expect(await dbs.get("shop")).toEqual(before);
    });

    test("nor does an apply with owned: false, or a reference that is not the controller's", async () => {
      const { apply, maps, site } = await inReconcile();
      await maps.create(child({ a: "theirs" }));
      await apply(ConfigMap, child({ b: "ours" }), { owned: false });
      expect(await failure(apply(ConfigMap, child({ a: "ours" })))).toBeInstanceOf(NameTakenError);
      expect((await apply(ConfigMap, child({}), { owned: false })).data).toEqual({ a: "theirs" });

      await maps.create(withOwner(child({ a: "theirs" }, "linked"), site, { controller: false }));
      expect(await failure(apply(ConfigMap, child({ a: "ours" }, "linked")))).toBeInstanceOf(NameTakenError);
    });

    test("one that we made can be owned and released in turn", async () => {
      const { apply } = await inReconcile();
      for (const owned of [false, true, false, true]) {
        const { metadata } = await apply(ConfigMap, child({ a: "1" }), { owned });
        expect(metadata.ownerReferences?.length).toBe(owned ? 1 : undefined);
      }
    });

    test("one that a user makes or swaps in while the cache is behind is left alone", async () => {
      const { apply, maps, lag, manager } = await inReconcile();
      await apply(ConfigMap, child({ a: "ours" }));
      await until(() => manager.informer(ConfigMap).size);
      lag.events.close();
      await maps.delete("child");
      for (const name of ["child", "new"]) {
        const theirs = await maps.create(child({ a: "theirs" }, name));
        expect(await failure(apply(ConfigMap, child({ a: "changed" }, name)))).toBeInstanceOf(NameTakenError);
        expect(await maps.get(name)).toEqual(theirs);
      }
      lag.events.open();
    });

    test.each(["gone", "still being deleted", "made anew"])("an orphan stays one if its owner is %s", async (state) => {
      const { apply, maps, sites, lag } = await inReconcile();
      await apply(ConfigMap, child({ a: "1" }));
      lag.events.close();
      await sites.delete("a", { propagationPolicy: state === "still being deleted" ? "Orphan" : "Background" });
      if (state === "made anew") await sites.create({ metadata: { name: "a" }, spec: {} });
      // What the garbage collector does.
      const orphan = await maps.patch("child", { merge: { metadata: { ownerReferences: null } } });
      expect((await failure(apply(ConfigMap, child({ a: "2" })))).message).toContain("deleted during its reconcile");
      expect(await maps.get("child")).toEqual(orphan);
      lag.events.open();
    });

    test("a clean-up does not take an orphan back", async () => {
      const { manager, maps, sites } = await setUp();
      let stored: ConfigMap | undefined;
      const cleanUp = async (_: unknown, { apply }: any) => void (stored = await apply(ConfigMap, child({ a: "2" })));
      const { apply } = await firstContext(manager, { owns: [], finalizer: { name: "example.com/a", cleanUp } });
      await apply(ConfigMap, child({ a: "1" }));
      await maps.patch("child", { merge: { metadata: { ownerReferences: null } } });
      await sites.delete("a", { propagationPolicy: "Orphan" });
      await until(() => stored);
      expect(stored!.metadata!.ownerReferences).toBeUndefined();
    });

    test("one that the informer in owns would not see is refused", async () => {
      const { manager, maps } = await setUp();
      const { apply } = await firstContext(manager, {
        owns: [
          manager.informer(ConfigMap, { labelSelector: "app=shop,!old" }),
          manager.informer(Secret, { fieldSelector: "type=example.com/key" }),
        ],
      });
      const labelled = (labels: object) => apply(ConfigMap, { metadata: { name: "a", labels: { ...labels } } });
      expect((await failure(labelled({}))).message).toContain('its label "app" does not match');
      expect((await failure(labelled({ app: "shop", old: "" }))).message).toContain('its label "old" does not match');
      expect(await maps.getIfExists("a")).toBeUndefined();
      await labelled({ app: "shop" });
      expect((await failure(apply(Secret, { metadata: { name: "a" } }))).message).toContain('its field "type"');
      await apply(Secret, { metadata: { name: "b" }, type: "example.com/key" });
    });
  });

  describe("of fields", () => {
    /** A controller that sets this status, and applies this data to a ConfigMap of its own name. */
    function declare(manager: Manager, name: string, status: object, data: Record<string, string>) {
      manager.controller(Site, {
        name,
        async reconcile(_, { apply, setStatus }) {
          await apply(ConfigMap, child(data, name));
          await setStatus(status);
        },
      });
    }

    test("does not change when another controller is removed", async () => {
      const { manager, restart, maps, expectStatus } = await setUp();
      declare(manager, "first", { url: "u" }, { a: "1" });
      declare(manager, "second", { note: "n", count: 1 }, { a: "1", b: "2" });
      const { stop } = start(manager);
      await expectStatus({ url: "u", note: "n", count: 1, observedGeneration: 1 });
      await stop();
      const next = restart().manager;
      declare(next, "second", { note: "n" }, { a: "1" });
      start(next);
      await expectStatus({ url: "u", note: "n", observedGeneration: 1 });
      expect((await maps.get("second")).data).toEqual({ a: "1" });
    });

    test.each([[["first", "second"]], [["second", "first"]], [["second"]], [["first"]]])(
      "carries over from the field managers of kubewire 0.2, with the controllers %j",
      async (names) => {
        const { manager, sites, site, maps, expectStatus } = await setUp();
        const released = {
          first: { fieldManager: "test", status: { url: "u", theirs: "dropped", observedGeneration: 1 } },
          second: { fieldManager: "test-second", status: { note: "n", count: 1, observedGeneration: 1 } },
        };
        for (const [name, { fieldManager, status }] of Object.entries(released)) {
          await sites.status.apply({ metadata: { name: "a" }, status }, { fieldManager });
          await maps.apply(withOwner(child({ kept: "1", dropped: "2" }, name), site), { fieldManager });
        }
        for (const name of names)
          declare(manager, name, name === "first" ? { url: "u" } : { note: "n" }, { kept: "1" });
        start(manager);
        await expectStatus({
          ...(names.includes("first") ? { url: "u" } : released.first.status),
          ...(names.includes("second") ? { note: "n" } : released.second.status),
          observedGeneration: 1,
        });
        for (const name of names) expect((await maps.get(name)).data).toEqual({ kept: "1" });
      },
    );

    test("covers what was dropped only long after the upgrade, an orphan, and a Secret's stringData", async () => {
      const { manager, client, sites, site, maps, statusOf } = await setUp();
      const old = { fieldManager: "test" };
      await sites.status.apply({ metadata: { name: "a" }, status: { url: "u", note: "n" } }, old);
      await maps.apply(child({ a: "1", b: "2" }), old);
      const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { a: "1", b: "2" } };
      await client.request(`/api/v1/namespaces/${client.namespace}/secrets/s`, {
        method: "PATCH",
        query: old,
        contentType: "application/apply-patch+yaml",
        body: JSON.stringify(withOwner(secret, site)),
      });
      const { apply, setStatus } = await firstContext(manager);
      await setStatus({ url: "u", note: "n", count: 1 });
      await setStatus({ url: "u" });
      expect(await statusOf()).toEqual({ url: "u", observedGeneration: 1 });
      await apply(ConfigMap, child({ a: "1", b: "2" }));
      expect((await apply(ConfigMap, child({ a: "1" }))).data).toEqual({ a: "1" });
      expect((await apply(Secret, { metadata: { name: "s" }, stringData: { a: "1" } })).data).toEqual({ a: btoa("1") });
    });

    test.each([{}, { fieldManager: "go-operator" }])("takes over from plain updates, with %j", async (options) => {
      const { manager, sites, site, maps, statusOf } = await setUp();
      const old = { fieldManager: "test", ...options };
      const parts = [{ name: "old", counts: { a: 1 } }];
      await sites.status.patch("a", { merge: { status: { url: "u", note: "error", parts, counts: { a: 1 } } } }, old);
      await sites.status.patch("a", { merge: { status: { theirs: "x" } } });
      const finalizers = ["example.com/kept"];
      await maps.create(withOwner({ metadata: { name: "child", finalizers }, data: { a: "1", old: "2" } }, site), old);
      await maps.patch("child", { merge: { data: { theirs: "x" } } });

      const { apply, setStatus } = await firstContext(manager, options);
      await setStatus({ url: "u", parts: [{ name: "new", counts: {} }] });
      expect(await statusOf()).toEqual({
        url: "u",
        parts: [{ name: "new", counts: {} }],
        theirs: "x",
        observedGeneration: 1,
      });
      await setStatus({});
      expect(await statusOf()).toEqual({ theirs: "x", observedGeneration: 1 });
      const stored = await apply(ConfigMap, child({ a: "1" }));
      expect(stored.data).toEqual({ a: "1", theirs: "x" });
      expect(stored.metadata.finalizers).toEqual(finalizers);
    });

    test("is not taken by applying a selected object", async () => {
      const { apply } = await inReconcile();
      const selected = select(ConfigMap, { metadata: { name: true } }).fromJson('{"metadata":{"name":"child"}}');
      await expect(apply(ConfigMap, selected)).rejects.toThrow("would erase the rest");
    });

    test("covers an empty list, but not another writer's", async () => {
      const { setStatus, statusOf, stop, restart, sites } = await inReconcile();
      for (const status of [{ parts: [] }, {}, { parts: [] }]) {
        await setStatus(status);
        expect(await statusOf()).toEqual({ ...status, observedGeneration: 1 });
      }
      await stop();
      const restarted = await firstContext(restart().manager);
      await restarted.setStatus({});
      expect(await statusOf()).toEqual({ observedGeneration: 1 });
      await restarted.stop();

      await sites.status.apply(
        { metadata: { name: "a" }, status: { parts: [], theirs: "x" } },
        { fieldManager: "other" },
      );
      await (await firstContext(restart().manager)).setStatus({ url: "u" });
      expect(await statusOf()).toEqual({ url: "u", parts: [], theirs: "x", observedGeneration: 1 });
    });

    test("covers a custom child's maps and lists, as they are emptied and left out", async () => {
      const { apply } = await inReconcile();
      const full = { counts: { a: 1 }, parts: [{ name: "p", counts: { a: 1 } }] };
      const emptyInside = { counts: {}, parts: [{ name: "p", counts: {} }] };
      for (const spec of [full, emptyInside, full, { parts: [] }, { text: "t" }, full, {}]) {
        expect((await apply(Db, { metadata: { name: "db" }, spec })).spec).toEqual(spec);
      }
    });

    test.each(["an administrator's", "only its own"])(
      "outlasts a version that the CRD drops, with %s rights",
      async (rights) => {
        const version = { spec: z.object({}), status: z.object({ url: z.string(), note: z.string() }).partial() };
        const group = `${rights.split(" ")[0]}.dropping.example.com`;
        const names = { group, kind: "Page", plural: "pages", scope: "Namespaced" } as const;
        const { crd, versions } = defineCrd({ ...names, storage: "v2", versions: { v1: version, v2: version } });
        await sharedCluster({ crds: [crd] });
        const { client: admin, namespace } = await freshClient(cluster);
        const [oldPages, pages] = [admin.resource(versions.v1), admin.resource(versions.v2)];
        await oldPages.create({ metadata: { name: "a" }, spec: {} });
        await oldPages.status.apply(
          { metadata: { name: "a" }, status: { url: "old", note: "n" } },
          { fieldManager: "test-page" },
        );
        await admin.resource(CustomResourceDefinition).update(crd.metadata!.name!, ({ spec }) => {
          spec.versions = spec.versions!.filter(({ name }) => name === "v2");
        });
        // The client's own apply would repair the object, even in a dry run.
        const path = `/apis/${group}/v2/namespaces/${namespace}/pages/a/status?fieldManager=probe&dryRun=All`;
        const probe = {
          method: "PATCH",
          headers: { "content-type": "application/apply-patch+yaml" },
          body: JSON.stringify({ apiVersion: `${group}/v2`, kind: "Page", metadata: { name: "a" }, status: {} }),
        };
        await until(async () => (await cluster.request(path, probe)).status === 500);

        const impersonate = rights === "only its own" ? { user: `system:serviceaccount:${namespace}:test` } : undefined;
        const client = await connect({ kubeconfig: cluster.kubeconfig, namespace, impersonate });
        const { manager } = managerOn(client);
        let status: object = { url: "new" };
        const controller = manager.controller(versions.v2, { reconcile: (_, { setStatus }) => setStatus(status) });
        await admin.applyManifest(manager.rbac(), { fieldManager: "test" });
        await until(() => client.resource(versions.v2).list());
        start(manager);
        await expect.poll(async () => (await pages.get("a")).status, patiently).toEqual({ url: "new" });
        status = { note: "later" };
        controller.enqueue(`${namespace}/a`);
        await expect.poll(async () => (await pages.get("a")).status, patiently).toEqual({ note: "later" });
      },
    );
  });
});
