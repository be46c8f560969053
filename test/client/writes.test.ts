// A write sends exactly what the user meant, or is refused.
import fc from "fast-check";
import { EncodeError } from "kubewire";
import { ControllerRevision } from "kubewire/apps/v1";
import { Lease } from "kubewire/coordination/v1";
import { Binding, ConfigMap, Pod, ResourceQuota } from "kubewire/core/v1";
import { addFinalizer, createInformer, removeFinalizer, withOwner } from "kubewire/informer";
import { ClusterRole } from "kubewire/rbac/v1";
import { ResourceClaim } from "kubewire/resource/v1";
import { DeviceTaintRule } from "kubewire/resource/v1alpha3";
import { findKind } from "kubewire/scheme";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { crd, install, kindsOf, open } from "../crd/support.js";
import { awkwardJson, seeded } from "../support/awkward.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { run, runCli } from "../support/run.js";
import { envelope, field } from "../support/wire.js";
import { collect, failure, freshClient } from "./support.js";

const protobuf = "application/vnd.kubernetes.protobuf";
const containers = [{ name: "a", image: "a" }];
const label = (object: any) => void (object.metadata.labels = { ...object.metadata.labels, added: "yes" });

describe.runIf(has("cluster"))("against the API server", () => {
  const definition = crd(open);
  const Widget: any = kindsOf(definition)[0];
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ featureGates: ["DRADeviceTaints=true"] });
    await install(cluster, [definition]);
  });
  afterAll(() => cluster?.stop());

  const pathOf = ({ group, version, plural }: any, namespace: string) =>
    `${group ? `/apis/${group}` : "/api"}/${version}/namespaces/${namespace}/${plural}`;

  /** Creates an object from its very bytes. */
  async function put(kind: any, namespace: string, body: string | Uint8Array) {
    const headers = { "content-type": typeof body === "string" ? "application/json" : protobuf };
    const reply = await cluster.request(pathOf(kind, namespace), { method: "POST", headers, body });
    expect(reply.status, reply.body.toString()).toBe(201);
    return JSON.parse(reply.body.toString()).metadata.name as string;
  }

  /** All of the stored object but its metadata, byte for byte. */
  async function contentOf(kind: any, namespace: string, name: string) {
    const accept = kind.toProtobuf ? protobuf : "application/json";
    const { body } = await cluster.request(`${pathOf(kind, namespace)}/${name}`, { headers: { accept } });
    const text = body.toString("latin1");
    // In protobuf the metadata comes first, and ends with the last entry of managedFields.
    return kind.toProtobuf ? text.slice(text.lastIndexOf("}B\0")) : text.slice(text.lastIndexOf('"uid"'));
  }

  test("a field that is newer than the server is refused by name", async () => {
    const pods = (await freshClient(cluster)).client.resource(Pod);
    const schedulingGroup = { podGroupName: "a" };
    const refusal = /unknown field "spec.schedulingGroup"/;
    await expect(pods.create({ metadata: { name: "a" }, spec: { containers, schedulingGroup } })).rejects.toThrow(
      refusal,
    );
    await pods.create({ metadata: { name: "a" }, spec: { containers } });
    await expect(pods.update("a", ({ spec }) => void Object.assign(spec!, { schedulingGroup }))).rejects.toThrow(
      refusal,
    );
  });

  test("the zero that reading gives such a field does not block a write", async () => {
    const rules = (await freshClient(cluster, { onWarning() {} })).client.resource(DeviceTaintRule);
    const rule = await rules.create({ metadata: { name: "a" }, spec: { taint: { key: "a", effect: "NoSchedule" } } });
    expect(rule.status).toEqual({});
    expect((await rules.update("a", label)).metadata.labels).toEqual({ added: "yes" });
    const status = { conditions: [{ type: "A" } as any] };
    await expect(rules.update("a", (each) => ({ ...each, status }))).rejects.toThrow(/unknown field "status"/);
  });

  test("a selector that selects everything deletes nothing", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    await maps.create({ metadata: { name: "a" } });
    for (const fieldSelector of [",", ",,", "=", "!=", "==,"]) {
      await expect(maps.deleteCollection({ fieldSelector })).rejects.toThrow(/all: true/);
    }
    for (const labelSelector of [",", "\0"])
      await expect(maps.deleteCollection({ labelSelector })).rejects.toThrow(/selector/);
    expect(await maps.deleteCollection({ fieldSelector: ",metadata.name=a" })).toHaveLength(1);
  });

  describe.each(['{"url":"http://h/?a=1\\u0026b=2"}', '{"10":"a","9":"b"}', '{"a":1.0}'])(
    "a claim with the parameters %s",
    (parameters) => {
      const claim = `{"metadata":{"name":"a","finalizers":["example.com/a"]},"spec":{"devices":{"config":[{"opaque":{"driver":"d.example.com","parameters":${parameters}}}]}}}`;
      test.each(["protobuf", "json", "discovery"])("can be changed through %s", async (way) => {
        const { client, namespace } = await freshClient(cluster, { encoding: way === "json" ? way : undefined });
        await put(ResourceClaim, namespace, claim);
        const claims: any = client.resource(
          way === "discovery" ? await client.resolve("resourceclaims.v1.resource.k8s.io") : (ResourceClaim as any),
        );
        await removeFinalizer(claims, await claims.get("a"), "example.com/a");
        await claims.replace((await claims.list()).items[0]);
        const resourceVersion = (await claims.list()).metadata.resourceVersion;
        await claims.update("a", label);
        const [{ object }]: any = await collect(claims.watch({ resourceVersion }), 1);
        expect((await claims.replace(object)).metadata).toMatchObject({ labels: { added: "yes" } });
        expect(await contentOf(ResourceClaim, namespace, "a")).toContain(parameters);
      });
    },
  );

  test("a byte that is not UTF-8 stays, or the write is refused", async () => {
    const { client, namespace } = await freshClient(cluster);
    const entry = field(2, field(1, "a"), field(2, Uint8Array.of(0xe9)));
    await put(ConfigMap, namespace, envelope("v1", "ConfigMap", field(1, field(1, "a")), entry));
    const maps = client.resource(ConfigMap);
    expect(await addFinalizer(maps, await maps.get("a"), "example.com/a")).toBe(true);
    await expect(maps.apply(await maps.get("a"), { fieldManager: "me" })).rejects.toThrow(/not UTF-8/);
    await expect(client.resource(ConfigMap, { encoding: "json" }).update("a", label)).rejects.toThrow(/not UTF-8/);
    expect(await contentOf(ConfigMap, namespace, "a")).toContain(entry.toString("latin1"));
  });

  test("an object whose JSON would be too long is written all the same", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    const data = { a: "\x01".repeat(900_000) };
    expect((await maps.create({ metadata: { name: "a" }, data })).data!.a === data.a).toBe(true);
  });

  test("any object that the server holds is stored unchanged after update adds a label", async () => {
    const { client, namespace } = await freshClient(cluster);
    const named = '"metadata":{"generateName":"a-"}';
    const objects = fc.oneof(
      awkwardJson.map((json) => [
        Widget,
        `{"apiVersion":"example.com/v1","kind":"Widget",${named},"spec":{"it":${json}}}`,
      ]),
      awkwardJson.map((json) => [ControllerRevision, `{${named},"revision":9007199254740993,"data":{ "it": ${json}}}`]),
      fc.array(fc.uint8Array({ maxLength: 4 }), { minLength: 1, maxLength: 4 }).map((values) => {
        const entries = values.map((value, index) => field(2, field(1, `k${index}`), field(2, value)));
        return [ConfigMap, envelope("v1", "ConfigMap", field(1, field(2, "a-")), ...entries)];
      }),
    );
    await fc.assert(
      fc.asyncProperty(objects, async ([kind, body]: any) => {
        const name = await put(kind, namespace, body);
        const before = await contentOf(kind, namespace, name);
        expect(before.length).toBeGreaterThan(10);
        expect((await (client.resource(kind) as any).update(name, label)).metadata.labels).toEqual({ added: "yes" });
        expect(await contentOf(kind, namespace, name)).toBe(before);
      }),
      seeded(200),
    );
  });

  test("so is every object that the server makes for itself", async () => {
    const { client } = await freshClient(cluster, { onWarning() {} });
    const withoutMetadata = ({ metadata: _metadata, ...rest }: any) => rest;
    const kinds = new Set<string>();
    for (const found of await client.discover()) {
      const kind: any = findKind(found.apiVersion, found.kind);
      if (!kind?.verbs?.includes("update") || /^(Lease|Namespace|IPAddress)$/.test(kind.kind)) continue;
      const everywhere: any = client.resource(kind, kind.scope === "Cluster" ? {} : ({ allNamespaces: true } as any));
      for (const object of (await everywhere.list()).items.slice(0, 3)) {
        const { name, namespace } = object.metadata;
        const updated = await (namespace ? everywhere.inNamespace(namespace) : everywhere).update(name, label, {
          dryRun: true,
        });
        expect(withoutMetadata(updated)).toEqual(withoutMetadata(object));
        kinds.add(kind.kind);
      }
    }
    expect(kinds.size).toBeGreaterThan(10);
  });

  test("update keeps a round number that another integer rounds to", async () => {
    const { client, namespace } = await freshClient(cluster);
    const spec = '{"a":1798871600000000000,"b":1798871600000000001}';
    await put(
      Widget,
      namespace,
      `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":${spec}}`,
    );
    const widgets: any = client.resource(Widget);
    await widgets.update("a", label);
    expect(await contentOf(Widget, namespace, "a")).toContain(spec);
    const moving = widgets.update("a", (widget: any) => void (widget.spec.c = widget.spec.b));
    expect((await failure(moving)).message).toContain("c may be 1798871600000000000 or 1798871600000000001");
  });

  test("keys like ours harm no informer, and update keeps large integers exact or refuses", async () => {
    const { client, namespace } = await freshClient(cluster);
    const spec = '{"$exact":{"a":"x"},"a":1798871600000000077,"ids":[9007199254740992,9007199254740993]}';
    await put(
      Widget,
      namespace,
      `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":${spec}}`,
    );
    const widgets: any = client.resource(Widget);
    const informer = createInformer(widgets);
    onTestFinished(informer.stop);
    await informer.start();
    expect((informer.get("a") as any).spec.$exact).toEqual({ a: "x" });
    await widgets.update(
      "a",
      (widget: any) => void (widget.spec = { ids: widget.spec.ids, b: { c: widget.spec.a }, ...widget.spec }),
    );
    expect(await failure(widgets.update("a", (widget: any) => void widget.spec.ids.shift()))).toBeInstanceOf(
      EncodeError,
    );
    expect(await contentOf(Widget, namespace, "a")).toContain(
      spec.replace(',"ids"', ',"b":{"c":1798871600000000077},"ids"'),
    );
  });

  test("a quantity may be a large number", async () => {
    const { client } = await freshClient(cluster);
    const quota = await client
      .resource(ResourceQuota)
      .create({ metadata: { name: "a" }, spec: { hard: { "requests.storage": 1e16 } } });
    expect(quota.spec!.hard).toEqual({ "requests.storage": "10P" });
  });

  test("a patch or an apply that JSON would change is refused with the path", async () => {
    const { client, requests } = await freshClient(cluster);
    const pods: any = client.resource(Pod);
    const merge = { metadata: { annotations: { at: new Date("nope") } } };
    expect(await failure(pods.patch("a", { merge }))).toMatchObject({
      name: "EncodeError",
      path: "metadata.annotations.at",
    });
    const pod = { metadata: { name: "a" }, spec: { containers: [{ name: "a", args: ["--dir", undefined] }] } };
    expect(await failure(pods.apply(pod, { fieldManager: "me" }))).toMatchObject({
      path: "spec.containers[0].args[1]",
    });
    expect(requests).toEqual([]);
  });

  test("a cluster-scoped object cannot get a namespaced owner", async () => {
    const { client } = await freshClient(cluster);
    const owner = await client.resource(ConfigMap).create({ metadata: { name: "a" } });
    const [roles, role] = [client.resource(ClusterRole), withOwner({ metadata: { name: "owned" } }, owner)];
    for (const write of [roles.create(role), roles.replace(role), roles.apply(role, { fieldManager: "me" })]) {
      await expect(write).rejects.toThrow(/ClusterRole is cluster-scoped, so it cannot have an owner/);
    }
  });

  test("what was read can be applied, and a manifest's times are the handle's", async () => {
    const { client } = await freshClient(cluster);
    const [leases, options] = [client.resource(Lease), { fieldManager: "me" }];
    const lease = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name: "a" },
      spec: { renewTime: "2026-01-02T03:04:05.180Z" },
    };
    await client.applyManifest(JSON.stringify([lease]), options);
    expect((await leases.apply(await leases.get("a"), options)).spec).toEqual({
      renewTime: "2026-01-02T03:04:05.180000Z",
    });
  });

  test("a Binding is created", async () => {
    const { client } = await freshClient(cluster);
    await client.resource(Pod).create({ metadata: { name: "a" }, spec: { containers } });
    const binding = { metadata: { name: "a" }, target: { kind: "Node", name: "worker" } };
    expect(await client.resource(Binding).create(binding)).toMatchObject({ kind: "Binding", ...binding });
    expect((await client.resource(Pod).get("a")).spec!.nodeName).toBe("worker");
  });

  test("kubewire decode prints what etcd holds as JSON", async () => {
    for (const key of [
      "apiextensions.k8s.io/customresourcedefinitions/widgets.example.com",
      "apiregistration.k8s.io/apiservices/v1.",
    ]) {
      const body = JSON.stringify({ key: btoa(`/registry/${key}`) });
      const { kvs } = await (await fetch(`${cluster.etcdUrl}/v3/kv/range`, { method: "POST", body })).json();
      const input = Buffer.concat([
        Buffer.from(`/registry/${key}\n`),
        Buffer.from(kvs[0].value, "base64"),
        Buffer.from("\n"),
      ]);
      expect((await runCli(["decode"], { input })).stdout).toContain(`name: ${key.split("/").at(-1)}\n`);
    }
  });
});

test.runIf(process.platform === "linux")("a full disk is one line", async () => {
  const input = ConfigMap.toProtobuf({});
  const { code, stderr } = await run(
    "sh",
    ["-c", '"$0" --import=tsx src/cli/main.ts decode > /dev/full', process.execPath],
    { input },
  );
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: cannot write the output: ENOSPC.*\n$/)]);
});
