import { clone, tagged } from "kubewire";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { unparsedFields } from "kubewire/runtime";
import { parseYaml, toYaml } from "kubewire/yaml";
import { beforeAll, describe, expect, test } from "vitest";
import { frozenLike } from "../../src/informer/share.js";
import { freshClient } from "../client/support.js";
import { crd, install, integer, kindsOf, object, open } from "../crd/support.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { envelope, field } from "../support/wire.js";

test("sharing keeps every value, the order of keys included", () => {
  const model = frozenLike(
    { same: { a: [1, { b: null }] }, order: { a: 1, b: 2 }, fewer: { a: 1, b: 2 }, form: [], when: new Date(1) },
    undefined,
  );
  const make = () => ({
    same: { a: [1, { b: null }] },
    order: { b: 2, a: 1 },
    fewer: { a: 1 },
    form: {},
    when: new Date(2),
    own: { constructor: {} },
  });
  const shared = frozenLike(make(), model);
  expect(JSON.stringify(shared)).toBe(JSON.stringify(make()));
  expect(shared.same).toBe(model.same);
  expect([shared, ...Object.values(shared)].every(Object.isFrozen)).toBe(true);
});

test("managed fields are shared if they came as JSON, and stay unparsed if they came as protobuf", () => {
  const pod = { metadata: { managedFields: [{ manager: "a", fieldsV1: { "f:spec": {} } }] } };
  const twice = (read: () => Pod) => {
    const first = frozenLike(read(), undefined);
    return [first, frozenLike(read(), first)].map(({ metadata }) => metadata!.managedFields![0]!);
  };
  const [one, other] = twice(() => Pod.fromJson(Pod.toJson(pod)));
  expect(other).toBe(one);
  for (const entry of twice(() => Pod.fromProtobuf(Pod.toProtobuf(pod))))
    expect(unparsedFields(entry)).toBe('{"f:spec":{}}');
});

describe.runIf(has("cluster"))("on the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  const podNamed = (name: string) => ({
    metadata: { name, labels: { app: "shop" } },
    spec: {
      containers: [{ name: "a", image: "a", env: [{ name: "A", value: name }], ports: [{ containerPort: 80 }] }],
    },
  });

  test.each([
    [undefined, true],
    [undefined, false],
    ["json", true],
  ] as const)(
    "a selection gives the same objects everywhere, encoding %s, streaming %s",
    async (encoding, streaming) => {
      const { client, namespace } = await freshClient(cluster, { encoding });
      const pods = client.resource(Pod);
      const brief = pods.select({ spec: { containers: { image: true } }, status: { phase: true } });
      const { uid, resourceVersion } = (await pods.create(podNamed("a"))).metadata;
      const metadata = { name: "a", namespace, uid, resourceVersion };
      const expected = {
        apiVersion: "v1",
        kind: "Pod",
        metadata,
        spec: { containers: [{ image: "a" }] },
        status: { phase: "Pending" },
        $selected: "some fields are left out",
      };
      const informer = createInformer(brief, { streaming });
      await informer.start();
      const watch = brief.watch();
      const found = [
        await brief.get("a"),
        (await brief.list()).items[0],
        (await watch[Symbol.asyncIterator]().next()).value.object,
        informer.get("a"),
      ];
      for (const each of found) expect(each).toEqual(expected);
      for (const each of found) await expect(pods.replace(clone(each))).rejects.toThrow("would erase the rest");
      expect(() => informer.list({ labelSelector: "app=shop" })).toThrow("does not select metadata.labels");
      await pods.patch("a", { json: [{ op: "replace", path: "/spec/containers/0/image", value: "b" }] });
      await expect.poll(() => informer.get("a")?.spec).toEqual({ containers: [{ image: "b" }] });
      await informer.stop();
    },
  );

  test("what identifies an object cannot be left out, and the rest is not lost by a write", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    await maps.create({ metadata: { name: "a" }, data: { a: "b" } });
    const lean = await maps.select({ data: false, metadata: false }).get("a");
    expect(Object.keys(lean.metadata).sort()).toEqual(["name", "namespace", "resourceVersion", "uid"]);
    await expect(maps.update("a", () => structuredClone(lean))).rejects.toThrow("would erase the rest");
    expect((await maps.get("a")).data).toEqual({ a: "b" });
    expect(() => maps.select({ dta: true } as any)).toThrow("cannot select dta");
  });

  test("a custom kind is selected alike", async () => {
    const definition = crd(object({ a: integer, b: integer }), { group: "select.example.com" });
    await install(cluster, [definition]);
    const { client } = await freshClient(cluster);
    const widgets: any = client.resource({ ...kindsOf(definition)[0] } as any);
    await widgets.create({ metadata: { name: "a" }, spec: { a: 1, b: 2 } });
    const informer = createInformer<any>(widgets.select({ spec: { b: true } }));
    await informer.start().then(informer.stop);
    expect(informer.get("a").spec).toEqual({ b: 2 });
    expect((await widgets.select({ spec: { b: false } }).list()).items[0].spec).toEqual({ a: 1 });
  });

  describe("a write that would erase or change what was not read is refused", () => {
    const erases = "would erase the rest";
    const options = { fieldManager: "me", force: true };
    const copies: Record<string, (object: any) => any> = {
      "a spread": (object) => ({ ...object }),
      clone,
      structuredClone,
      JSON: (object) => JSON.parse(JSON.stringify(object)),
      "the JSON codec": (object) => ConfigMap.fromJson(ConfigMap.toJson(object)),
      YAML: (object) => parseYaml(toYaml(object))[0],
    };
    const whole = { metadata: { name: "a", labels: { app: "shop" } }, data: { a: "1", b: "2" } };

    async function withConfigMap(settings = {}) {
      const { client, requests } = await freshClient(cluster, settings);
      const maps = client.resource(ConfigMap);
      return { client, requests, maps, stored: await maps.apply(whole, options) };
    }

    async function cachedAfter(maps: any, transform: (object: any) => any) {
      const informer = createInformer<any, any>(maps, { transform });
      await informer.start().then(informer.stop);
      return informer.get("a");
    }

    test.each(Object.keys(copies))("a selected object, after %s", async (how) => {
      const { client, maps, stored } = await withConfigMap();
      const copy = copies[how](await maps.select({ data: { a: true } }).get("a"));
      await expect(maps.replace(copy)).rejects.toThrow(erases);
      await expect(maps.apply(copy, options)).rejects.toThrow(erases);
      await expect(client.applyManifest([copy], options)).rejects.toThrow(erases);
      await expect(client.applyManifest(toYaml(copy), options)).rejects.toThrow(erases);
      expect(await maps.get("a")).toEqual(stored);
    });

    test("a manifest with a selected object in it writes nothing", async () => {
      const { client, maps } = await withConfigMap();
      const manifest = [tagged(ConfigMap, { metadata: { name: "b" } }), await maps.select({}).get("a")];
      await expect(client.applyManifest(manifest, options)).rejects.toThrow(erases);
      expect(await maps.getIfExists("b")).toBeUndefined();
    });

    test("a selected status, a patch made of selected items, and an object with only metadata", async () => {
      const pods = (await freshClient(cluster)).client.resource(Pod);
      const stored = await pods.create(podNamed("a"));
      const brief: any = await pods.select({ spec: { containers: { name: true } }, status: { phase: true } }).get("a");
      for (const partial of [brief, await pods.metadataOnly().get("a"), (await pods.metadataOnly().list()).items[0]]) {
        await expect(pods.replace(partial)).rejects.toThrow(erases);
        await expect(pods.apply(partial, options)).rejects.toThrow(erases);
        await expect(pods.status.replace(partial)).rejects.toThrow(erases);
        await expect(pods.status.apply(partial, options)).rejects.toThrow(erases);
      }
      await expect(pods.patch("a", { merge: brief })).rejects.toThrow(erases);
      expect(await pods.get("a")).toEqual(stored);
    });

    test("but a selected object can be created, or be a patch if it has no lists of objects", async () => {
      const { maps } = await withConfigMap();
      const brief: any = await maps.select({ data: { a: true } }).get("a");
      expect((await maps.create({ ...brief, metadata: { name: "b" } })).data).toEqual({ a: "1" });
      expect((await maps.patch("a", { merge: { ...brief, data: { a: "3" } } })).data).toEqual({ a: "3", b: "2" });
    });

    test.each<[string, (object: any) => any]>([
      ["deletes a field", (object) => void delete object.data],
      ["deletes a label", (object) => void delete object.metadata.labels.app],
      ["masks a value", (object) => void (object.data.a = "***")],
      ["swaps a key for another", (object) => ({ ...object, data: { a: "1", c: "2" } })],
      ["returns a frozen summary", ({ metadata }) => Object.freeze({ metadata })],
    ])("a cached object whose transform %s", async (_, transform) => {
      const { maps, stored } = await withConfigMap();
      const cached = await cachedAfter(maps, transform);
      for (const copy of Object.values(copies)) await expect(maps.replace(copy(cached))).rejects.toThrow(erases);
      await expect(maps.apply(cached, options)).rejects.toThrow(erases);
      expect(await maps.get("a")).toEqual(stored);
    });

    test.each<[string, (object: any) => any]>([
      ["in place", (object) => void delete object.metadata.managedFields],
      ["in a copy", (object) => ({ ...object, metadata: { ...object.metadata, managedFields: undefined } })],
    ])("but not one whose transform drops only managedFields, %s", async (_, transform) => {
      const { maps, stored } = await withConfigMap();
      const cached = await cachedAfter(maps, transform);
      expect(cached).not.toHaveProperty("$selected");
      const replaced = await maps.replace({ ...cached, data: { ...cached.data, c: "3" } });
      expect(replaced.data).toEqual({ ...whole.data, c: "3" });
      expect(replaced.metadata.managedFields).toContainEqual(stored.metadata.managedFields![0]);
    });

    test("an object that was read as JSON, if a stored value is not UTF-8", async () => {
      const { client, maps } = await withConfigMap();
      const odd = envelope(
        "v1",
        "ConfigMap",
        field(1, field(1, "odd")),
        field(2, field(1, "a"), field(2, Uint8Array.of(0xe9))),
      );
      const stored = await maps.create(ConfigMap.fromProtobuf(odd));
      const asJson = client.resource(ConfigMap, { encoding: "json" });
      const discovered: any = client.resource(await client.resolve("configmaps"));
      const listed = (await asJson.list({ fieldSelector: "metadata.name=odd" })).items[0];
      for (const read of [await asJson.get("odd"), listed]) {
        for (const handle of [asJson, maps, discovered]) {
          await expect(handle.replace(structuredClone(read))).rejects.toThrow("not UTF-8");
          await expect(handle.apply(read, options)).rejects.toThrow("not UTF-8");
        }
      }
      expect(await maps.get("odd")).toEqual(stored);
      const repaired = await asJson.replace({ ...listed, data: { a: "é" } });
      expect(repaired.data).toEqual({ a: "é" });
    });

    test("but not if the stored U+FFFD is a real one, or there is no object yet", async () => {
      const { maps } = await withConfigMap({ encoding: "json" });
      const made = await maps.apply({ metadata: { name: "real" }, data: { a: "\ufffd" } }, options);
      expect((await maps.replace({ ...made, data: { b: "\ufffd" } })).data).toEqual({ b: "\ufffd" });
    });
  });

  test("a user's own key $selected is written like any other", async () => {
    const definition = crd(open, { group: "select.example.com", kind: "Freeform" });
    definition.spec.versions[0].schema.openAPIV3Schema = { type: "object", ...open };
    await install(cluster, [definition]);
    const handle: any = (await freshClient(cluster)).client.resource({ ...kindsOf(definition)[0] } as any);
    const made = await handle.create({ metadata: { name: "a" }, $selected: true });
    expect((await handle.replace({ ...made, more: 1 })).$selected).toBe(true);
  });

  describe("a selection on a discovered kind", () => {
    async function discovered(name: string) {
      const warnings: string[] = [];
      const { client, requests } = await freshClient(cluster, { onWarning: (text) => void warnings.push(text) });
      return { warnings, requests, handle: client.resource(await client.resolve(name)) as any };
    }

    test.each<[string, (handle: any) => Promise<unknown>]>([
      ["a list", (handle) => handle.list()],
      ["an informer", (handle, informer = createInformer(handle)) => informer.start().then(informer.stop)],
    ])("warns of a misspelt field, in %s", async (_, read) => {
      const { handle, warnings } = await discovered("leases");
      await read(handle.select({ spec: { holder: true } }));
      expect(warnings).toEqual(["Lease: cannot select spec.holder: there is no such field"]);
    });

    test("is checked against a custom kind's published schema", async () => {
      await install(cluster, [crd(object({ size: integer }), { group: "checked.example.com", kind: "Gadget" })]);
      await expect
        .poll(async () => (await cluster.request("/openapi/v3/apis/checked.example.com/v1")).status)
        .toBe(200);
      const { handle, warnings } = await discovered("gadgets.checked.example.com");
      await handle.select({ spec: { size: true } }).list();
      await handle.select({ spec: { sise: true } }).list();
      expect(warnings).toEqual(["Gadget: cannot select spec.sise: there is no such field"]);
    });

    test("takes any key of embedded JSON, and reads the schema once", async () => {
      const { handle, warnings, requests } = await discovered("controllerrevisions");
      for (const key of ["a", "b"]) await handle.select({ data: { [key]: true }, revision: true }).list();
      expect(warnings).toEqual([]);
      expect(requests.filter(({ url }) => url.pathname.startsWith("/openapi"))).toHaveLength(1);
    });

    test("refuses a misspelt field of metadata at once", async () => {
      const { handle } = await discovered("leases");
      expect(() => handle.select({ metadata: { lables: true } })).toThrow("cannot select metadata.lables");
    });
  });

  test("replicas and versions share their equal parts", async () => {
    const pods = (await freshClient(cluster)).client.resource(Pod);
    for (const name of ["a", "b"]) await pods.create(podNamed(name));
    const informer = createInformer(pods);
    await informer.start();
    const [a, b] = [informer.get("a")!, informer.get("b")!];
    expect([a, b]).toEqual((await pods.list()).items);
    expect(a.spec!.containers[0].ports).toBe(b.spec!.containers[0].ports);
    await pods.patch("a", { merge: { metadata: { labels: { app: "other" } } } });
    await expect.poll(() => informer.get("a")!.metadata.labels).toEqual({ app: "other" });
    expect(informer.get("a")!.spec).toBe(a.spec);
    await informer.stop();
  });
});
