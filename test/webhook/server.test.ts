import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import fc from "fast-check";
import { getInt64, setInt64 } from "kubewire";
import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { defineCrd } from "kubewire/crd";
import {
  allow,
  createConversionWebhook,
  createMutatingWebhook,
  createValidatingWebhook,
  deny,
  toNodeListener,
  type Webhook,
} from "kubewire/webhook";
import { beforeAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { failure, freshClient, listen } from "../client/support.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { has } from "../support/requirements.js";
import { loopbackTls, registration } from "./support.js";

describe.runIf(has("cluster"))("called by the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  /** Registers the webhook for a new namespace, where an unanswered review admits, and waits until it is called. */
  async function register(configuration: any, resource: string, webhook: Webhook) {
    const warnings: string[] = [];
    const { client, namespace } = await freshClient(cluster, { onWarning: (warning) => warnings.push(warning) });
    const tls = loopbackTls(cluster);
    let isCalled = false;
    const probed = createValidatingWebhook("*", () => allow());
    const listener = toNodeListener((request) => (isCalled ? webhook : probed)(request));
    const server = createServer(tls, listener);
    let calls = 0;
    server.on("request", () => calls++);
    const url = `https://127.0.0.1:${await listen(server)}/`;
    const scope = {
      failurePolicy: "Ignore",
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    };
    const rule = { resources: [...new Set([resource, "configmaps"])] };
    await (client.resource(configuration) as any).create(registration(namespace, url, tls.cert, rule, scope));
    const probe = () => client.resource(ConfigMap).create({ metadata: { name: randomUUID() } }, { dryRun: true });
    await expect.poll(() => probe().then(() => calls), { timeout: 50_000 }).toBeGreaterThan(0);
    isCalled = true;
    return { client, namespace, warnings };
  }

  test("a patch through an old version keeps the status, though the converters return only spec", async () => {
    const { client } = await freshClient(cluster);
    const tls = loopbackTls(cluster);
    const server = createServer(tls);
    const status = z.object({ phase: z.string() });
    const { crd, versions } = defineCrd({
      group: "converting.example.com",
      kind: "Box",
      plural: "boxes",
      scope: "Namespaced",
      storage: "v2",
      conversion: { url: `https://127.0.0.1:${await listen(server)}/`, caBundle: btoa(tls.cert) },
      versions: {
        v1: { spec: z.object({ count: z.int() }), status },
        v2: { spec: z.object({ size: z.int() }), status },
      },
    });
    const webhook = createConversionWebhook({
      hub: versions.v2,
      versions: [versions.v1, versions.v2],
      converters: {
        v1: {
          toHub: ({ spec }) => ({ spec: { size: spec.count } }),
          fromHub: ({ spec }) => ({ spec: { count: spec.size } }),
        },
      },
    });
    server.on("request", toNodeListener(webhook));
    const options = { fieldManager: "test" };
    await client.applyManifest([crd], options);
    const boxes = client.resource(versions.v2);
    const apply = () => boxes.apply({ metadata: { name: "a" }, spec: { size: 3 } }, options);
    await expect.poll(apply, { timeout: 50_000 }).toHaveProperty("spec");
    await boxes.status.patch("a", { merge: { status: { phase: "Ready" } } });
    await client.resource(versions.v1).patch("a", { merge: { metadata: { labels: { a: "b" } } } });
    expect(await boxes.get("a")).toMatchObject({
      metadata: { labels: { a: "b" } },
      spec: { size: 3 },
      status: { phase: "Ready" },
    });
  });

  test("a validating webhook sees each operation, and its verdict and warnings reach the user", async () => {
    const seen: unknown[] = [];
    const webhook = createValidatingWebhook(ConfigMap, ({ operation, object, oldObject, userInfo, dryRun }) => {
      seen.push([operation, object?.data?.["n"], oldObject?.data?.["n"], userInfo.username, dryRun]);
      return operation === "DELETE" ? deny("keep it") : allow({ warnings: [operation] });
    });
    const { client, warnings } = await register(ValidatingWebhookConfiguration, "configmaps", webhook);
    const maps = client.resource(ConfigMap);
    await maps.create({ metadata: { name: "a" }, data: { n: "1" } });
    await maps.patch("a", { merge: { data: { n: "2" } } }, { dryRun: true });
    const error = await failure(maps.delete("a"));
    expect(error).toMatchObject({ code: 403, reason: "Forbidden", message: expect.stringContaining("keep it") });
    expect(warnings).toEqual(["CREATE", "UPDATE"]);
    expect(seen).toEqual([
      ["CREATE", "1", undefined, "admin", false],
      ["UPDATE", "2", "1", "admin", true],
      ["DELETE", undefined, "1", "admin", false],
    ]);
  });

  test("a handler that throws and an oversized review deny, even under failurePolicy: Ignore", async () => {
    const webhook = createValidatingWebhook(ConfigMap, () => JSON.parse("password"), {
      maxBytes: 10_000,
      onError() {},
    });
    const { client } = await register(ValidatingWebhookConfiguration, "configmaps", webhook);
    const create = (text: string) =>
      failure(client.resource(ConfigMap).create({ metadata: { name: "a" }, data: { text } }));
    expect((await create("")).status.message).toMatch(/denied the request: the webhook failed; see its log$/);
    for (const size of [20_000, 1e6, 1e6, 1e6]) expect(await create("<".repeat(size))).toMatchObject({ code: 413 });
  });

  test("a mutating webhook changes a pod, and rounds no integer", async () => {
    const webhook = createMutatingWebhook(Pod, ({ object: { metadata, spec } }) => {
      metadata.labels = { ...metadata.labels, "example.com/injected": "true" };
      spec!.containers.unshift({ name: "sidecar", image: "proxy" });
      const [{ tolerationSeconds }] = spec!.tolerations!;
      spec!.tolerations!.unshift({ key: "copy", operator: "Exists", effect: "NoExecute", tolerationSeconds });
      return allow();
    });
    const { client } = await register(MutatingWebhookConfiguration, "pods", webhook);
    const toleration = { key: "a", operator: "Exists", effect: "NoExecute", tolerationSeconds: 0 } as const;
    setInt64(toleration as { tolerationSeconds: number }, "tolerationSeconds", 2n ** 63n - 1n);
    const { metadata, spec } = await client.resource(Pod).create({
      metadata: { name: "a", labels: { app: "cart" } },
      spec: { containers: [{ name: "app", image: "cart" }], tolerations: [toleration] },
    });
    expect(metadata.labels).toEqual({ app: "cart", "example.com/injected": "true" });
    expect(spec!.containers.map(({ name }) => name)).toEqual(["sidecar", "app"]);
    const seconds = spec!.tolerations!.slice(0, 2).map((each) => getInt64(each, "tolerationSeconds"));
    expect(seconds).toEqual([2n ** 63n - 1n, 2n ** 63n - 1n]);
  });

  test("the server's own JSON Patch turns any value into any other", { timeout: 120_000 }, async () => {
    let wanted: unknown;
    const webhook = createMutatingWebhook("*", ({ object }) => allow({ object: { ...object, spec: wanted } }));
    const { client } = await register(MutatingWebhookConfiguration, "blobs", webhook);
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const definition = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "blobs.patching.example.com" },
      spec: {
        group: "patching.example.com",
        scope: "Namespaced",
        names: { kind: "Blob", plural: "blobs" },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    };
    await client.applyManifest([definition], { fieldManager: "test" });
    await expect.poll(() => client.resolve("blobs"), { timeout: 50_000 }).toBeDefined();
    const blobs = client.resource(await client.resolve("blobs"));
    // Storing a first one ends the delay that the server puts on a new kind.
    await blobs.create({ metadata: { name: "first" } });

    const key = fc.constantFrom("a", "", "/", "~", "~1", "0", "-", "__proto__", "é");
    const { record } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(null, 0, 1.5, "", "x", false), tie("list"), tie("record")),
      list: fc.array(tie("value"), { maxLength: 4 }),
      record: fc.dictionary(key, tie("value"), { maxKeys: 7 }),
    }));
    await fc.assert(
      fc.asyncProperty(record, record, async (before, after) => {
        wanted = after;
        const created = await blobs.create({ metadata: { name: "a" }, spec: before }, { dryRun: true });
        expect(created["spec"]).toEqual(JSON.parse(JSON.stringify(after)));
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

test("a server with Node's defaults keeps a connection longer than the API server's 90 seconds", async () => {
  const port = await listen(createHttpServer(toNodeListener(async () => new Response("ok"))));
  const socket = connect(port, "127.0.0.1");
  socket.write("GET / HTTP/1.1\r\nhost: a\r\n\r\n");
  await once(socket, "data");
  await new Promise((resolve) => setTimeout(resolve, 6500));
  socket.write("GET / HTTP/1.1\r\nhost: a\r\n\r\n");
  expect(`${await once(socket, "data")}`).toContain("Keep-Alive: timeout=120");
  socket.destroy();
});
