import { clone } from "kubewire";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { unparsedFields } from "kubewire/runtime";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { frozenLike } from "../../src/informer/share.js";
import { freshClient } from "../client/support.js";
import { crd, install, integer, kindsOf, object } from "../crd/support.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";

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
  expect(twice(() => Pod.fromProtobuf(Pod.toProtobuf(pod))).map(unparsedFields)).toEqual(
    Array(2).fill('{"f:spec":{}}'),
  );
});

describe.runIf(has("cluster"))("on the API server", () => {
  let cluster: Cluster;
  beforeAll(async () => void (cluster = await startCluster({ etcd: tools.streamingEtcd() })));
  afterAll(() => cluster?.stop());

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
      expect(found).toEqual(Array(4).fill(expected));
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
    const definition = crd(object({ a: integer, b: integer }));
    await install(cluster, [definition]);
    const { client } = await freshClient(cluster);
    const widgets: any = client.resource({ ...kindsOf(definition)[0] } as any);
    await widgets.create({ metadata: { name: "a" }, spec: { a: 1, b: 2 } });
    const informer = createInformer<any>(widgets.select({ spec: { b: true } }));
    await informer.start().then(informer.stop);
    expect([informer.get("a").spec, (await widgets.select({ spec: { b: false } }).list()).items[0].spec]).toEqual([
      { b: 2 },
      { a: 1 },
    ]);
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
