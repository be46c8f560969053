import { getInt64, setInt64 } from "kubewire";
import { isForbidden, type Client } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { ConfigMap, Pod, Secret } from "kubewire/core/v1";
import { admit, convert, startOperator } from "kubewire/testing";
import { allow, createMutatingWebhook, createValidatingWebhook, deny } from "kubewire/webhook";
import { describe, expect, onTestFinished, test } from "vitest";
import { failure, freshClient } from "../client/support.js";
import { recordLog } from "../controller/support.js";
import { newKind, newName } from "../shipping/support.js";
import { has } from "../support/requirements.js";
import { sharedCluster } from "../support/shared-cluster.js";

describe.runIf(has("cluster"))("startOperator", () => {
  async function setUp() {
    const cluster = await sharedCluster();
    return { cluster, server: { ...cluster, certFile: cluster.caFile }, namespace: newName(), ...recordLog() };
  }

  test("has the webhooks in effect at once, gives only declared rights, and unregisters on stop", async () => {
    const { cluster, server, namespace, logger } = await setUp();
    const { V1, V2, crd, conversion } = newKind();
    let own!: Client;
    function create(client: Client) {
      own = client;
      const webhooks = { port: 9443, certFile: "/certs/tls.crt", keyFile: "/certs/tls.key" };
      const manager = createManager(client, { name: "boxer", namespace, webhooks, health: { port: 8081 }, logger });
      manager.webhook("/convert", conversion);
      manager.webhook(
        "/mutate",
        createMutatingWebhook(ConfigMap, ({ object }) => allow({ object: { ...object, data: { a: "b" } } })),
      );
      manager.webhook(
        "/validate",
        createValidatingWebhook(V1, ({ object }) => (object?.spec.size ? allow() : deny("empty"))),
      );
      manager.controller(V2, {
        owns: [ConfigMap],
        reconcile: async (_, { apply }) => void (await apply(ConfigMap, { metadata: { name: "child" } })),
      });
      return manager;
    }
    const { client, manager, stop } = await startOperator(create, { server, namespace, crds: [crd] });
    onTestFinished(stop);
    const boxes = client.resource(V2);
    expect((await failure(boxes.create({ metadata: { name: "a" }, spec: { replicas: 0 } }))).message).toContain(
      "empty",
    );
    await boxes.create({ metadata: { name: "a" }, spec: { replicas: 1 } });
    expect((await client.resource(ConfigMap).waitFor("child", () => true)).data).toEqual({ a: "b" });
    expect(await failure(own.resource(Secret).list())).toSatisfy(isForbidden);
    expect((await fetch(`http://127.0.0.1:${manager.ports.health}/readyz`)).status).toBe(200);

    await stop();
    const maps = (await freshClient(cluster)).client.resource(ConfigMap, { namespace });
    await expect.poll(() => maps.create({ metadata: { name: "later" } }).catch(String)).not.toBeTypeOf("string");
  });

  test("lets the operator finalize an object that its own webhook would deny", async () => {
    const { cluster, server, logger } = await setUp();
    const { client: admin, namespace } = await freshClient(cluster);
    const maps = admin.resource(ConfigMap);
    await maps.create({ metadata: { name: "old" } });
    let isCleanedUp = false;
    function create(client: Client) {
      const manager = createManager(client, { name: "a", namespace, logger, webhooks: { port: 9443 } });
      manager.webhook(
        "/validate",
        createValidatingWebhook(ConfigMap, () => deny("never")),
      );
      const finalizer = { name: "example.com/a", cleanUp: () => void (isCleanedUp = true) };
      manager.controller(ConfigMap, { finalizer, reconcile() {} });
      return manager;
    }
    onTestFinished((await startOperator(create, { server, namespace })).stop);
    await maps.waitFor("old", ({ metadata }) => metadata.finalizers);
    expect((await failure(maps.patch("old", { merge: { metadata: { finalizers: [] } } }))).message).toContain("never");
    await maps.delete("old", { wait: true });
    expect(isCleanedUp).toBe(true);
  });

  test("rejects with the error of a manager that fails, at the start or later", async () => {
    const { server, namespace, logger } = await setUp();
    const failing = (task: () => unknown, kind: any) => (client: Client) => {
      const manager = createManager(client, { name: "a", namespace, logger, leaderElection: false });
      manager.informer(kind);
      manager.add(task);
      return manager;
    };
    const atStart = await failure(
      startOperator(
        failing(() => {}, newKind().V1),
        { server, namespace },
      ),
    );
    expect(atStart.message).toContain("boxes");

    let fail!: (error: Error) => void;
    const failed = new Promise((_, reject) => (fail = reject));
    const { stop } = await startOperator(
      failing(() => failed, ConfigMap),
      { server, namespace },
    );
    fail(new Error("later"));
    expect((await failure(stop())).message).toBe("later");
  });
});

describe("without a server", () => {
  const pod = { metadata: { name: "a", labels: { "a/b": "1", gone: "" } }, spec: { containers: [{ name: "app" }] } };

  test.each([
    ["CREATE", { object: pod }],
    ["UPDATE", { object: pod, oldObject: pod }],
    ["DELETE", { oldObject: pod }],
  ])("admit sends %s for the objects given", async (expected, request) => {
    const webhook = createValidatingWebhook(Pod, ({ operation, namespace, name }) =>
      deny(`${operation} ${namespace}/${name}`),
    );
    expect(await admit(webhook, Pod, request)).toMatchObject({
      allowed: false,
      code: 403,
      message: `${expected} default/a`,
    });
  });

  test("admit gives the changed object and the warnings, and leaves the given one alone", async () => {
    const webhook = createMutatingWebhook(Pod, ({ object }) => {
      object!.metadata.labels = { "a/b": "2", "~": "3" };
      object!.spec!.containers.unshift({ name: "first" });
      setInt64(object!.spec!, "activeDeadlineSeconds", 2n ** 62n + 1n);
      return allow({ warnings: ["changed"] });
    });
    const before = structuredClone(pod);
    const { object, warnings } = await admit(webhook, Pod, { object: pod });
    expect(object!.metadata!.labels).toEqual({ "a/b": "2", "~": "3" });
    expect(object!.spec!.containers).toEqual([{ name: "first" }, { name: "app" }]);
    expect(getInt64(object!.spec!, "activeDeadlineSeconds")).toBe(2n ** 62n + 1n);
    expect(warnings).toEqual(["changed"]);
    expect(pod).toEqual(before);
  });

  test("convert gives the object in the other version, or throws the refusal", async () => {
    const { V1, V2, conversion } = newKind();
    const converted = await convert(conversion, V1, V2, { metadata: { name: "a" }, spec: { size: 2 } });
    expect(converted).toMatchObject({ apiVersion: V2.apiVersion, spec: { replicas: 2 } });
    expect((await failure(convert(conversion, Pod, V2, pod))).message).toContain("but got v1 Pod");
  });
});
