import { createServer } from "node:https";
import { Deployment } from "kubewire/apps/v1";
import { SelfSubjectReview } from "kubewire/authentication/v1";
import {
  ApiError,
  connect,
  isAlreadyExists,
  isConflict,
  isInvalid,
  isNotFound,
  isTooManyRequests,
} from "kubewire/client";
import { Lease } from "kubewire/coordination/v1";
import { ConfigMap, Endpoints, Namespace, Node, Pod, ServiceAccount } from "kubewire/core/v1";
import { NetworkPolicy } from "kubewire/networking/v1";
import { PodDisruptionBudget } from "kubewire/policy/v1";
import { beforeAll, describe, expect, test } from "vitest";
import { getInt64, setInt64 } from "kubewire";
import { checkTypeMeta, close, enter, jsonKind, leave, open, protobufKind } from "kubewire/runtime";
import { decodeObjectMeta, encodeObjectMeta } from "kubewire/meta/v1.wire";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { collect, failure, freshClient, listen, makeCertificate } from "./support.js";

const protobuf = "application/vnd.kubernetes.protobuf";
const containers = [{ name: "app", image: "app:1" }];
const pod = (name: string, labels = {}): Pod => ({ metadata: { name, labels }, spec: { containers } });
const deployment = (name: string): Deployment => ({
  metadata: { name },
  spec: {
    replicas: 2,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers } },
  },
});
const namesOf = (items: { metadata: { name: string } }[]) => items.map((item) => item.metadata.name);

const definition = (group: string, kind: string, shortName: string) => `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ${kind.toLowerCase()}s.${group} }
spec:
  group: ${group}
  scope: Namespaced
  names: { kind: ${kind}, plural: ${kind.toLowerCase()}s, listKind: ${kind}Collection, shortNames: [${shortName}] }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {}, scale: { specReplicasPath: .spec.size, statusReplicasPath: .status.size } }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, properties: { size: { type: integer }, serial: { type: integer } } }
            status: { type: object, properties: { size: { type: integer } } }
`;

describe.runIf(has("cluster"))("against the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));
  const seenByKubectl = async (namespace: string, ...what: string[]) =>
    JSON.parse(await cluster.kubectl("get", "-n", namespace, "-o", "json", "--show-managed-fields", ...what));

  test("writes JSON and reads protobuf, and kubectl sees the same", async () => {
    const { client, namespace, requests } = await freshClient(cluster);
    const deployments = client.resource(Deployment);
    const created = await deployments.create(deployment("web"));
    expect(created).toEqual(await seenByKubectl(namespace, "deployment/web"));
    created.spec!.replicas = 0;
    const replaced = await deployments.replace(created);
    expect(replaced.spec!.replicas).toBe(0);
    expect(await deployments.get("web")).toEqual(await seenByKubectl(namespace, "deployment/web"));
    expect(requests.map(({ headers, replyType }) => [headers["content-type"], replyType])).toEqual([
      ["application/json", protobuf],
      ["application/json", protobuf],
      [undefined, protobuf],
    ]);
    expect(isConflict(await failure(deployments.replace(created)))).toBe(true);
    const duplicate = await failure(deployments.create(deployment("web")));
    expect([isAlreadyExists(duplicate), isConflict(duplicate)]).toEqual([true, false]);
  });

  test.each([{}, { encoding: "json" }, { compression: true }] as const)(
    "get, list and watch agree with %o",
    async (settings) => {
      const { client } = await freshClient(cluster, settings);
      const maps = client.resource(ConfigMap);
      const { resourceVersion } = (await maps.list()).metadata;
      await maps.create({ metadata: { name: "a" }, data: { text: "żółw 🐢".repeat(20_000) } });
      const got = await maps.get("a");
      expect(got).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", data: { text: "żółw 🐢".repeat(20_000) } });
      expect((await maps.list()).items).toEqual([got]);
      expect(await collect(maps.watch({ resourceVersion }), 1)).toEqual([{ type: "ADDED", object: got }]);
      expect(await collect(maps.watch(), 1)).toEqual([{ type: "ADDED", object: got }]);
    },
  );

  test("errors carry the Status", async () => {
    const { client } = await freshClient(cluster);
    const pods = client.resource(Pod);
    const missing = await failure(pods.get("a?b#c d"));
    expect(missing).toBeInstanceOf(ApiError);
    expect(isNotFound(missing)).toBe(true);
    expect(missing).toMatchObject({ code: 404, reason: "NotFound", status: { details: { name: "a?b#c d" } } });
    expect(await pods.getIfExists("nope")).toBeUndefined();
    const invalid = await failure(pods.create({ metadata: { name: "a" }, spec: { containers: [] } }));
    expect(isInvalid(invalid)).toBe(true);
    expect(invalid.status.details.causes[0].field).toBe("spec.containers");
    const absentKind = client.resource({ ...Pod, group: "absent.example.com" });
    await expect(absentKind.getIfExists("a")).rejects.toThrow(/404 page not found/);
  });

  test("lists by page, selector and namespace", async () => {
    const { client, namespace, requests } = await freshClient(cluster);
    const pods = client.resource(Pod);
    for (const [index, name] of [..."abcde"].entries()) await pods.create(pod(name, { even: `${index % 2 === 0}` }));
    expect((await collect(pods.pages({ pageSize: 2 }))).map((page) => namesOf(page.items).join(""))).toEqual([
      "ab",
      "cd",
      "e",
    ]);
    const [first] = await collect(pods.pages({ pageSize: 3 }), 1);
    expect(namesOf((await collect(pods.pages({ continue: first.metadata.continue })))[0].items)).toEqual(["d", "e"]);
    requests.length = 0;
    const { resourceVersion } = first.metadata;
    const all = await pods.list({ pageSize: 2, resourceVersion, resourceVersionMatch: "Exact" });
    expect([namesOf(all.items).join(""), all.metadata, requests.length]).toEqual(["abcde", { resourceVersion }, 3]);

    const select = async (options: object) => namesOf((await pods.list(options)).items).join("");
    expect(await select({ labelSelector: "even=true" })).toBe("ace");
    expect(await select({ labelSelector: { even: "false" } })).toBe("bd");
    const matchExpressions = [
      { key: "even", operator: "NotIn", values: ["true", "x"] },
      { key: "absent", operator: "DoesNotExist" },
    ];
    expect(await select({ labelSelector: { matchExpressions } })).toBe("bd");
    expect(await select({ fieldSelector: { "metadata.name": "c" } })).toBe("c");
    expect(await select({ fieldSelector: { "metadata.name": "c,status.phase=Pending" } })).toBe("");

    const everywhere = client.resource(Pod, { allNamespaces: true });
    expect([everywhere.kind, everywhere.namespace, pods.namespace]).toEqual([Pod, undefined, namespace]);
    expect((await everywhere.list({ fieldSelector: { "metadata.namespace": namespace } })).items).toHaveLength(5);
    expect((await everywhere.inNamespace(namespace).get("a")).metadata.namespace).toBe(namespace);
    expect(namesOf((await client.resource(Namespace).list()).items)).toContain(namespace);
  });

  test("an object's own namespace counts unless the handle names another", async () => {
    const { client, namespace } = await freshClient(cluster);
    const object = { metadata: { generateName: "own-", namespace: "default" } };
    expect((await client.resource(ConfigMap).create(object)).metadata.namespace).toBe("default");
    await expect(client.resource(ConfigMap, { namespace }).create(object)).rejects.toThrow(/but the handle is for/);
  });

  test.each([undefined, "json"] as const)("reads only metadata, encoding %s", async (encoding) => {
    const { client } = await freshClient(cluster, { encoding });
    const partial = client.resource(Pod).metadataOnly();
    const empty = await partial.list();
    expect(empty.items).toEqual([]);
    const { metadata } = await client.resource(Pod).create(pod("a"));
    const object = { apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata };
    expect(await partial.get("a")).toEqual(object);
    expect((await partial.list()).items).toEqual([object]);
    expect(await collect(partial.watch({ resourceVersion: empty.metadata.resourceVersion }), 1)).toEqual([
      { type: "ADDED", object },
    ]);
  });

  test("patches in three ways", async () => {
    const { client } = await freshClient(cluster);
    const deployments = client.resource(Deployment);
    await deployments.create({ ...deployment("web"), metadata: { name: "web", labels: { a: "1", b: "2" } } });
    const merged = await deployments.patch("web", { merge: { metadata: { labels: { a: null, c: "3" } } } });
    expect(merged.metadata.labels).toEqual({ b: "2", c: "3" });
    const template = { spec: { containers: [{ name: "side", image: "side:1" }] } };
    const strategic = await deployments.patch("web", { strategic: { spec: { template } } });
    expect(strategic.spec!.template.spec!.containers.map(({ name }) => name)).toEqual(["side", "app"]);
    const patched = await deployments.patch("web", {
      json: [
        { op: "test", path: "/spec/replicas", value: 2 },
        { op: "remove", path: "/spec/template/spec/containers/0" },
        { op: "add", path: "/spec/template/spec/containers/-", value: { name: "last", image: "last:1" } },
        { op: "add", path: "/metadata/labels/x.io~1y", value: "z" },
      ],
    });
    expect(patched.spec!.template.spec!.containers.map(({ name }) => name)).toEqual(["app", "last"]);
    expect(patched.metadata.labels!["x.io/y"]).toBe("z");
    await expect(deployments.patch("web", { merge: { spec: { replica: 1 } } } as any)).rejects.toThrow(
      /unknown field "spec.replica"/,
    );
  });

  test("every way to write gives a MicroTime its six digits", async () => {
    const leases = (await freshClient(cluster)).client.resource(Lease);
    const at = (second: number) => `2026-01-02T03:04:0${second}.180Z`;
    const results = [
      await leases.apply({ metadata: { name: "a" }, spec: { renewTime: at(0) } }, { fieldManager: "me" }),
      await leases.patch("a", { merge: { spec: { renewTime: at(1) } } }),
      await leases.patch("a", { strategic: { spec: { renewTime: at(2) } } }),
      await leases.patch("a", { json: [{ op: "replace", path: "/spec/renewTime", value: at(3) }] }),
      await leases.patch("a", { json: [{ op: "replace", path: "/spec", value: { renewTime: at(4) } }] }),
    ];
    expect(results.map((lease) => lease.spec!.renewTime)).toEqual(
      [0, 1, 2, 3, 4].map((second) => at(second).replace("Z", "000Z")),
    );
  });

  test("applies: unset is omitted, [] is sent, and ownership conflicts unless forced", async () => {
    const { client, namespace, requests } = await freshClient(cluster);
    const spec = { podSelector: {}, ingress: [], egress: undefined };
    await client.resource(NetworkPolicy).apply({ metadata: { name: "a" }, spec }, { fieldManager: "me" });
    expect(JSON.parse(requests[0].body).spec).toStrictEqual({ podSelector: {}, ingress: [] });

    const maps = client.resource(ConfigMap);
    const text = "a\x7f b \u0085 c \u2028 d\ufeff\uffff\t🐢";
    await maps.apply({ metadata: { name: "a" }, data: { text } }, { fieldManager: "me" });
    expect((await seenByKubectl(namespace, "configmap/a")).data).toEqual({ text });
    const other = { metadata: { name: "a" }, data: { text: "b" } };
    expect(isConflict(await failure(maps.apply(other, { fieldManager: "you" })))).toBe(true);
    const forced = await maps.apply(other, { fieldManager: "you", force: true });
    expect([forced.data, forced.metadata.managedFields![0].manager]).toEqual([{ text: "b" }, "you"]);
  });

  test("update loses no concurrent change", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    await maps.create({ metadata: { name: "a" }, data: { count: "0" } });
    const next = (map: ConfigMap) => `${Number(map.data!["count"]) + 1}`;
    await Promise.all([
      ...[1, 2, 3].map(() => maps.update("a", (map) => void (map.data!["count"] = next(map)))),
      ...[1, 2, 3].map(() => maps.update("a", (map) => ({ metadata: { name: "a" }, data: { count: next(map) } }))),
    ]);
    await expect(maps.update("a", (map) => (map.metadata.labels = {}))).rejects.toThrow(/whole object/);
    expect((await maps.get("a")).data).toEqual({ count: "6" });
    let calls = 0;
    const interfere = async () => void (await maps.patch("a", { merge: { data: { count: `${++calls}` } } }));
    expect([isConflict(await failure(maps.update("a", interfere, { attempts: 2 }))), calls]).toEqual([true, 2]);
  });

  test("a dry run of any write changes nothing", async () => {
    const { client } = await freshClient(cluster);
    const pods = client.resource(Pod);
    const before = await pods.create(pod("a"));
    const dry = { dryRun: true };
    const labels = { dry: "yes" };
    const results = [
      await pods.create(pod("b", labels), dry),
      await pods.replace({ ...before, metadata: { ...before.metadata, labels } }, dry),
      await pods.patch("a", { merge: { metadata: { labels } } }, dry),
      await pods.apply({ metadata: { name: "a", labels } }, { ...dry, fieldManager: "me" }),
      await pods.update("a", (current) => void (current.metadata.labels = labels), dry),
    ];
    for (const result of results) expect(result.metadata.labels).toEqual(labels);
    await pods.bind("a", "node", dry);
    await pods.evict("a", dry);
    await pods.delete("a", dry);
    expect(namesOf(await pods.deleteCollection({ all: true, ...dry }))).toEqual(["a"]);
    expect((await pods.list()).items).toEqual([before]);
  });

  test("deletes with preconditions, a propagation policy and selectors", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    for (const name of "abcd") await maps.create({ metadata: { name, labels: { name } } });
    const { uid } = (await maps.get("a")).metadata;
    expect(isConflict(await failure(maps.delete("a", { preconditions: { uid: "other" } })))).toBe(true);
    expect(await maps.delete("a", { preconditions: { uid } })).toMatchObject({ kind: "Status", status: "Success" });
    const lingering = await maps.delete("b", { propagationPolicy: "Foreground" });
    expect(lingering).toMatchObject({ kind: "ConfigMap", metadata: { finalizers: ["foregroundDeletion"] } });
    expect(namesOf(await maps.deleteCollection({ labelSelector: { name: "c" } }))).toEqual(["c"]);
    expect(await maps.deleteCollection({ labelSelector: { name: "none" } })).toEqual([]);
    expect(namesOf((await maps.list()).items)).toEqual(["b", "d"]);
  });

  test("status, scale and other subresources", async () => {
    const { client, namespace } = await freshClient(cluster);
    const deployments = client.resource(Deployment);
    const created = await deployments.create(deployment("web"));
    await deployments.status.replace({ ...created, status: { replicas: 1 } });
    await deployments.status.patch("web", { merge: { status: { readyReplicas: 1 } } });
    await deployments.status.apply(
      { metadata: { name: "web" }, status: { collisionCount: 4 } },
      { fieldManager: "me" },
    );
    expect((await deployments.status.get("web")).status).toEqual({ replicas: 1, readyReplicas: 1, collisionCount: 4 });
    expect(await deployments.scale.get("web")).toMatchObject({ kind: "Scale", spec: { replicas: 2 } });
    expect((await deployments.scale.patch("web", { merge: { spec: { replicas: 5 } } })).spec.replicas).toBe(5);
    await deployments.scale.update("web", (scale) => void (scale.spec.replicas = 0));
    expect((await seenByKubectl(namespace, "deployment/web")).spec.replicas).toBe(0);

    const pods = client.resource(Pod);
    await pods.create(pod("a"));
    const ephemeralContainers = [{ name: "debug", image: "debug:1" }];
    const debugged = await pods
      .subresource("ephemeralcontainers")
      .patch("a", { strategic: { spec: { ephemeralContainers } } });
    expect(debugged.spec!.ephemeralContainers).toMatchObject(ephemeralContainers);
  });

  test("binds, and evicts within a disruption budget", async () => {
    const { client } = await freshClient(cluster);
    const [pods, budgets] = [client.resource(Pod), client.resource(PodDisruptionBudget)];
    await pods.create(pod("a", { app: "a" }));
    await pods.bind("a", "absent-node");
    const running = await pods.status.patch("a", {
      merge: { status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } },
    });
    expect(running.spec!.nodeName).toBe("absent-node");
    await budgets.create({
      metadata: { name: "a" },
      spec: { minAvailable: 1, selector: { matchLabels: { app: "a" } } },
    });
    await budgets.status.patch("a", { merge: { status: { observedGeneration: 1 } } });
    expect(isTooManyRequests(await failure(pods.evict("a")))).toBe(true);
    await budgets.delete("a");
    await pods.evict("a", { gracePeriodSeconds: 0 });
    expect(await pods.getIfExists("a")).toBeUndefined();
  });

  test("issues a token that works", async () => {
    const { client, namespace } = await freshClient(cluster);
    const accounts = client.resource(ServiceAccount);
    await accounts.create({ metadata: { name: "robot" } });
    const { status } = await accounts.createToken("robot", { expirationSeconds: 600 });
    const robot = await connect({ server: cluster.url, token: status.token, tls: { caFile: cluster.caFile } });
    const review = await robot.resource(SelfSubjectReview).create({});
    expect(review.status!.userInfo!.username).toBe(`system:serviceaccount:${namespace}:robot`);
  });

  test("streams a pod's log from a stand-in kubelet", async () => {
    const { client, namespace } = await freshClient(cluster);
    const text = Buffer.from("one\r\n\ntwo 🐢\nlast");
    const asked: string[] = [];
    const kubelet = createServer(makeCertificate(cluster.folder, "kubelet"), (request, reply) => {
      asked.push(request.url!);
      reply.write(text.subarray(0, 12));
      if (request.url!.includes("follow")) reply.on("close", () => asked.push("closed"));
      else setTimeout(() => reply.end(text.subarray(12)), 20);
    });
    const status = {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: await listen(kubelet) } },
    };
    await client.resource(Node).create({ metadata: { name: namespace }, status });
    const pods = client.resource(Pod);
    await pods.create({ metadata: { name: "a" }, spec: { containers, nodeName: namespace } });
    expect((await collect(pods.logs("a", { tailLines: 0 }))).join("")).toBe(text.toString());
    expect(asked).toEqual([`/containerLogs/${namespace}/a/app?tailLines=0`]);
    expect(await collect(pods.logLines("a"))).toEqual(["one", "", "two 🐢", "last"]);
    expect(await collect(pods.logLines("a", { follow: true }), 1)).toEqual(["one"]);
    await expect.poll(() => asked.at(-1), { timeout: 20_000 }).toBe("closed");
    await expect(collect(pods.logs("a", { container: "absent" }))).rejects.toThrow(/not valid for pod/);
  });

  test("passes on warnings, and calls any path", async () => {
    const warnings: string[] = [];
    const { client } = await freshClient(cluster, { onWarning: (warning) => warnings.push(warning) });
    await client
      .resource(ConfigMap)
      .create({ metadata: { name: "a" }, one: 1, twó: 2 } as any, { fieldValidation: "Warn" });
    expect(warnings).toEqual(['unknown field "one"', 'unknown field "twó"']);
    await client.resource(Endpoints).list();
    expect(warnings[2]).toMatch(/deprecated/);
    expect(await client.request("/version")).toMatchObject({ major: "1" });
    expect(await client.request("/livez")).toBe("ok");
  });

  test("with bindings older than the server, newer fields work or survive, and typos are refused", async () => {
    const { client, namespace, requests } = await freshClient(cluster);
    const { fromJson: _a, toJson: _b, list: _c, ...facts } = ConfigMap;
    const read = (tag: number, object: any = {}) => {
      enter(tag, "m");
      object.metadata = decodeObjectMeta(10);
      return leave(object);
    };
    const write = (field: number, value: unknown) => {
      const object = open<any>(field, value);
      return close(object, checkTypeMeta(object, "ConfigMap") + encodeObjectMeta(1, object.metadata));
    };
    const maps = client.resource(protobufKind<any, typeof facts>(facts, read, write));
    expect((await maps.create({ metadata: { name: "a" }, data: { k: "v" } })).data).toEqual({ k: "v" });
    expect([requests[0].headers["content-type"], requests[0].url.search]).toEqual([
      "application/json",
      "?fieldValidation=Strict",
    ]);
    await expect(maps.create({ metadata: { name: "b" }, dta: {} })).rejects.toThrow(/unknown field "dta"/);

    const updated = await maps.update("a", (map) => void (map.metadata.labels = { seen: "yes" }));
    expect(updated.$unknown).toBeTypeOf("string");
    expect(await seenByKubectl(namespace, "configmap/a")).toMatchObject({
      data: { k: "v" },
      metadata: { labels: { seen: "yes" } },
    });
    requests.length = 0;
    await expect(maps.replace({ ...updated, immutable: true })).rejects.toThrow(
      /only protobuf can carry, but only JSON can carry immutable/,
    );
    await expect(maps.patch("a", { merge: updated })).rejects.toThrow(/only protobuf/);
    await expect(maps.patch("a", { json: [{ op: "add", path: "/x", value: updated }] })).rejects.toThrow(
      /only protobuf/,
    );
    await expect(maps.apply(updated, { fieldManager: "me" })).rejects.toThrow(/only protobuf/);
    expect(requests).toEqual([]);
  });

  test("applies a manifest with a new CRD, which then works untyped and as a generated kind", async () => {
    const { client, namespace, requests } = await freshClient(cluster);
    await expect(client.resolve("spr")).rejects.toThrow('the server has no resource "spr"');
    const manifest = `\ufeff---
apiVersion: verbs.example.com/v1
kind: Sprocket
metadata: { name: a }
spec: { size: 1, serial: 9223372036854775807 }
---
# nothing here
---
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: a, namespace: made-later }, data: { k: v } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: made-later } }
---${definition("verbs.example.com", "Sprocket", "spr")}`.replaceAll("\n", "\r\n");
    const applied = await client.applyManifest(manifest, { fieldManager: "me" });
    expect(applied.map(({ kind }) => kind)).toEqual(["Sprocket", "ConfigMap", "Namespace", "CustomResourceDefinition"]);
    expect((await seenByKubectl("made-later", "configmap/a")).data).toEqual({ k: "v" });

    const found = await client.resolve("spr");
    expect(await client.resource(found).get("a")).toEqual(applied[0]);
    expect(getInt64(applied[0]["spec"] as any, "serial")).toBe(9223372036854775807n);

    const { fromJson: _a, toJson: _b, is: _c, ...facts } = found;
    const sprockets: any = client.resource(jsonKind(facts) as any);
    const { resourceVersion } = (await sprockets.list()).metadata;
    requests.length = 0;
    const spec = { size: 1, serial: 0 };
    setInt64(spec, "serial", 2n ** 60n + 1n);
    const created = await sprockets.create({ metadata: { name: "b" }, spec });
    expect(await collect(sprockets.watch({ resourceVersion }), 1)).toEqual([{ type: "ADDED", object: created }]);
    expect((await sprockets.list({ pageSize: 1 })).items).toEqual([applied[0], created]);
    await sprockets.status.update("b", (sprocket: any) => void (sprocket.status = { size: 1 }));
    await sprockets.scale.update("b", (scale: any) => void (scale.spec.replicas = 3));
    await sprockets.update("b", (sprocket: any) => void sprocket.spec.size++);
    const shown = await cluster.kubectl("get", "-n", namespace, "spr/b", "-o", "jsonpath={.spec}{.status}");
    expect(shown).toBe('{"serial":1152921504606846977,"size":4}{"size":1}');
    await expect(sprockets.create({ metadata: { name: "c" }, spec: { sise: 1 } })).rejects.toThrow(
      /unknown field "spec.sise"/,
    );
    expect(requests.filter(({ headers }) => JSON.stringify(headers).includes("protobuf"))).toEqual([]);
    expect(namesOf((await sprockets.metadataOnly().list()).items)).toEqual(["a", "b"]);
    expect(await sprockets.delete("a")).toMatchObject({ kind: "Status" });
    expect(namesOf(await sprockets.deleteCollection({ all: true }))).toEqual(["b"]);
  });

  test("resolves names as kubectl does, and refuses an ambiguous one", async () => {
    const { client } = await freshClient(cluster);
    const names = [
      "deploy",
      "Deployment",
      "deployments",
      "deployments.apps",
      "deployment.v1.apps",
      { apiVersion: "apps/v1", kind: "Deployment" },
    ];
    for (const name of names) {
      const { apiVersion, plural, scope, verbs, subresources } = Deployment;
      expect(await client.resolve(name)).toMatchObject({ apiVersion, plural, scope, verbs, subresources });
    }
    expect((await client.resolve("events")).apiVersion).toBe("v1");
    expect((await client.resolve("hpa")).apiVersion).toBe("autoscaling/v2");
    expect((await client.resource(await client.resolve("ns")).get("default")).kind).toBe("Namespace");

    await client.applyManifest(
      ["a", "b"].map((letter) => definition(`${letter}.example.com`, "Twin", letter)).join("---"),
      { fieldManager: "me" },
    );
    const twins = async () => (await client.discover()).filter(({ kind }) => kind === "Twin");
    await expect.poll(twins, { timeout: 20_000 }).toHaveLength(2);
    await expect(client.resolve("twin")).rejects.toThrow("name one of twins.a.example.com, twins.b.example.com");
  });

  test("a faulty manifest names the place, and writes nothing if the fault shows beforehand", async () => {
    const { client } = await freshClient(cluster);
    const apply = (second: string) =>
      client.applyManifest(`apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n---\n${second}`, {
        fieldManager: "me",
        fileName: "app.yaml",
      });
    await expect(apply("{ apiVersion: v1, kind: Secret }")).rejects.toThrow("app.yaml:5: metadata.name is missing");
    await expect(apply("text")).rejects.toThrow("app.yaml:5: expected an object");
    await expect(apply("{ apiVersion: v1, kind: Secert, metadata: { name: b } }")).rejects.toThrow(
      'app.yaml:5: the server has no resource "v1 Secert"',
    );
    expect((await client.resource(ConfigMap).list()).items).toEqual([]);
    const refused = await failure(apply("{ apiVersion: v1, kind: Secret, metadata: { name: B } }"));
    expect([isInvalid(refused), refused.message]).toEqual([
      true,
      expect.stringMatching(/^app.yaml:5: Secret "B" is invalid/),
    ]);
  });
});
