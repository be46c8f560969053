import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, isForbidden, isNotFound } from "kubewire/client";
import { createManager, LeadershipLostError, type Manager } from "kubewire/controller";
import { Lease } from "kubewire/coordination/v1";
import { Binding, ConfigMap, Namespace, Secret } from "kubewire/core/v1";
import { allow, createConversionWebhook, createValidatingWebhook, deny } from "kubewire/webhook";
import { Counter, Registry } from "prom-client";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { failure, freshClient, listen, makeCertificate } from "../client/support.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { aWhile, crds, createGate, managerOn, Site, start, until, Zone } from "./support.js";

const newFolder = scratchFolders();
const local = { host: "127.0.0.1", port: 0 };
/** Only a release can hand this Lease over within a test. */
const leaderElection = { leaseMs: 600_000, renewDeadlineMs: 300_000, retryMs: 50 };
const reconcile = () => {};
const serving = ({ certFile, keyFile }: { certFile: string; keyFile: string }) => ({ ...local, certFile, keyFile });

const probe = async ({ ports }: Manager, path: string) =>
  (await fetch(`http://127.0.0.1:${ports.health}${path}`)).status;

function review({ ports }: Manager, path: string, tls: object) {
  const object = { apiVersion: "v1", kind: "ConfigMap" };
  const body = {
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: { uid: "1", operation: "CREATE", object },
  };
  const settings = { method: "POST", headers: { "content-type": "application/json" }, agent: false, ...tls };
  return new Promise<any>((resolve, reject) => {
    request(`https://127.0.0.1:${ports.webhooks}${path}`, settings, (reply) => resolve(text(reply).then(JSON.parse)))
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

describe.runIf(has("cluster"))("a manager", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds: [...crds] })));

  async function setUp() {
    const fresh = await freshClient(cluster);
    const add = (name: string) => fresh.client.resource(ConfigMap).create({ metadata: { name } });
    await add("a");
    const holder = async () => (await fresh.client.resource(Lease).getIfExists("test"))?.spec?.holderIdentity;
    return { ...fresh, add, holder };
  }

  /** A client whose requests for Secrets wait at the gate. */
  async function slowOnSecrets(namespace: string) {
    const gate = createGate();
    gate.close();
    onTestFinished(gate.open);
    const client = await connect({
      kubeconfig: cluster.kubeconfig,
      namespace,
      wrapFetch: (next) => async (url, init) => (url.includes("/secrets") && (await gate.passed()), next(url, init)),
    });
    return { gate, client };
  }

  test("has one informer for each kind and selector, and opens no port unasked", async () => {
    const { client, requests } = await setUp();
    const { manager } = managerOn(client);
    const labelled = manager.informer(ConfigMap, { labelSelector: { a: "1", b: "2" } });
    expect(manager.informer(ConfigMap, { labelSelector: "b=2, a=1" })).toBe(labelled);
    expect(manager.informer(ConfigMap, { labelSelector: "b=2,a=1", metadataOnly: true })).not.toBe(labelled);
    manager.controller(ConfigMap, { reconcile });
    manager.controller(Site, {
      owns: [ConfigMap, labelled],
      watches: [{ source: ConfigMap, keys: () => [] }],
      reconcile,
    });
    const listening = () => process.getActiveResourcesInfo().filter((name) => name === "TCPServerWrap").length;
    const before = listening();
    start(manager);
    await until(() => manager.isLeader);
    const lists = requests.filter(
      ({ url }) => url.pathname.endsWith("/configmaps") && url.searchParams.has("sendInitialEvents"),
    );
    expect(lists.length).toBe(3);
    expect(listening()).toEqual(before);
    expect(manager.ports).toEqual({});

    const byName = manager.informer(ConfigMap).addIndex(({ metadata }) => metadata.name[0]);
    await client.resource(ConfigMap).create({ metadata: { name: "ab" } });
    await expect.poll(() => byName("a").length, patiently).toBe(2);
    expect(() => manager.informer(Secret)).toThrow("must be declared before run()");
    expect(() => manager.controller(Zone, { reconcile })).toThrow("must be declared before run()");
    expect((await failure(manager.run())).message).toContain("runs only once");
  });

  test("is not ready, takes no Lease, reconciles and admits nothing until every cache is full", async () => {
    const { namespace, holder } = await setUp();
    const { gate, client } = await slowOnSecrets(namespace);
    const tls = makeCertificate(newFolder(), "a");
    const { manager } = managerOn(client, { leaderElection, health: local, webhooks: serving(tls) });
    const secrets = manager.informer(Secret);
    const seen: unknown[] = [];
    manager.controller(ConfigMap, { reconcile: () => void seen.push(secrets.list()) });
    manager.webhook(
      "/check",
      createValidatingWebhook(ConfigMap, () => (secrets.list().length ? deny("no") : allow())),
    );
    start(manager);
    await until(() => manager.informer(ConfigMap).hasSynced);
    const reviewed = review(manager, "/check", { ca: tls.cert });
    await aWhile();
    expect(await probe(manager, "/healthz")).toBe(200);
    expect(await probe(manager, "/readyz")).toBe(503);
    expect(await holder()).toBeUndefined();
    expect(seen).toEqual([]);
    gate.open();
    await until(() => seen.length);
    expect(await probe(manager, "/readyz")).toBe(200);
    expect(await probe(manager, "/metrics")).toBe(404);
    expect((await reviewed).response.allowed).toBe(true);
  });

  test("with a conversion webhook, is ready before its caches, which may depend on it", async () => {
    const { gate, client } = await slowOnSecrets("default");
    const { manager } = managerOn(client, {
      health: local,
      webhooks: serving(makeCertificate(newFolder(), "a")),
    });
    const secrets = manager.informer(Secret);
    manager.webhook("/convert", createConversionWebhook({ hub: Site, versions: [Site], converters: {} }));
    const { stop } = start(manager);
    await until(() => manager.isReady);
    expect(await probe(manager, "/readyz")).toBe(200);
    expect(secrets.hasSynced).toBe(false);
    const stopped = stop();
    gate.open();
    expect(await stopped).toBeUndefined();
  });

  test("runs controllers on the leader, webhooks on all, and lets a reconcile finish before it hands over", async () => {
    const { client, add, holder } = await setUp();
    const tls = makeCertificate(newFolder(), "a");
    const calls: string[] = [];
    const gate = createGate();
    gate.close();
    function replica(identity: string) {
      const { manager } = managerOn(client, {
        leaderElection: { ...leaderElection, identity },
        webhooks: serving(tls),
      });
      manager.webhook(
        "/check",
        createValidatingWebhook(ConfigMap, () => deny(identity)),
      );
      manager.add(() => calls.push(`${identity} everywhere`), { everyReplica: true });
      manager.add(() => calls.push(`${identity} leads`));
      manager.controller(ConfigMap, {
        async reconcile({ metadata }, { apply }) {
          calls.push(`${identity} starts ${metadata.name}`);
          await gate.passed();
          await apply(Secret, { metadata: { name: metadata.name } });
          calls.push(`${identity} ends ${metadata.name}`);
        },
      });
      return { manager, ...start(manager) };
    }
    await add("b");
    const one = replica("one");
    await until(() => calls.length === 3);
    const two = replica("two");
    await until(() => two.manager.isReady);
    const stopped = one.stop();
    await aWhile();
    const answers = [one, two].map(
      async ({ manager }) => (await review(manager, "/check", { ca: tls.cert })).response.status.message,
    );
    expect(await Promise.all(answers)).toEqual(["one", "two"]);
    expect(await holder()).toBe("one");
    expect(one.manager.isReady).toBe(false);
    expect(two.manager.isLeader).toBe(false);
    expect(calls.splice(0).sort()).toEqual(["one everywhere", "one leads", "one starts a", "two everywhere"]);
    gate.open();
    expect(await stopped).toBeUndefined();
    await expect
      .poll(() => calls, patiently)
      .toEqual(["one ends a", "two leads", "two starts a", "two ends a", "two starts b", "two ends b"]);
    expect(await failure(review(one.manager, "/check", { ca: tls.cert }))).toMatchObject({ code: "ECONNREFUSED" });
  });

  test.each([
    ["heeds", undefined],
    ["ignores", 'the controller "configmap" did not stop in time, and may still be running'],
  ])("at the deadline, aborts a reconcile that %s its signal, and releases the Lease", async (manner, message) => {
    const { client, holder } = await setUp();
    const { manager } = managerOn(client, { leaderElection, shutdownMs: 50 });
    let write: (() => Promise<unknown>) | undefined;
    manager.controller(ConfigMap, {
      async reconcile(_, { signal, apply }) {
        write = () => apply(Secret, { metadata: { name: "late" } });
        await (manner === "heeds" ? once(signal, "abort") : new Promise(() => {}));
      },
    });
    const { stop } = start(manager);
    await until(() => write);
    expect((await stop())?.message).toBe(message);
    expect(await holder()).toBe("");
    expect((await failure(write!())).message).toContain("shutdown took longer than 50 ms");
  });

  test("holds an election unless it is turned off, or nothing needs a leader", async () => {
    const { client, holder } = await setUp();
    const [one, two, idle] = [1, 2, 3].map(() => managerOn(client, { leaderElection: undefined }));
    for (const { manager } of [one, two]) manager.controller(ConfigMap, { reconcile });
    start(idle.manager);
    await until(() => idle.manager.isLeader);
    expect(await holder()).toBeUndefined();
    start(one.manager);
    await until(() => one.manager.isLeader);
    start(two.manager);
    await until(() => two.lines.some(({ message }) => message === "another replica leads"));
    expect(two.manager.isLeader).toBe(false);
  });

  test("a task on every replica stops after the Lease is released, and has until the deadline", async () => {
    const { client, holder } = await setUp();
    const { manager } = managerOn(client, { leaderElection });
    let seen: object | undefined;
    async function slowToStop(signal: AbortSignal) {
      await once(signal, "abort");
      seen = { holder: await holder(), isLeader: manager.isLeader };
      await sleep(1200);
    }
    manager.add(slowToStop, { everyReplica: true });
    const { stop } = start(manager);
    await until(() => manager.isLeader);
    expect(await stop()).toBeUndefined();
    expect(seen).toEqual({ holder: "", isLeader: false });
  });

  test("stops with an error when it loses the Lease", async () => {
    const { client, holder } = await setUp();
    const { manager } = managerOn(client, { leaderElection, health: local });
    const signals: AbortSignal[] = [];
    const wait = async (signal: AbortSignal) => void (signals.push(signal), await once(signal, "abort"));
    manager.controller(ConfigMap, { reconcile: (_, { signal }) => wait(signal) });
    manager.add(wait);
    const { ended } = start(manager);
    await until(() => signals.length === 2);
    await client.resource(Lease).patch("test", { merge: { spec: { holderIdentity: "thief" } } });
    const error = await ended;
    expect(error).toBeInstanceOf(LeadershipLostError);
    expect(signals[0].reason).toBe(error);
    expect(signals[1].reason).toBe(error);
    expect(manager.isLeader).toBe(false);
    expect(await holder()).toBe("thief");
  });

  test("stops on a process signal, and leaves no handler behind", async () => {
    const { manager } = managerOn((await setUp()).client);
    const handlers = () => ["SIGTERM", "SIGINT"].map((name) => process.listenerCount(name));
    const before = handlers();
    manager.add(() => process.listeners("SIGTERM").at(-1)!("SIGTERM"));
    await manager.run();
    expect(handlers()).toEqual(before);
    await expect(
      managerOn((await setUp()).client).manager.run({ signal: AbortSignal.abort() }),
    ).resolves.toBeUndefined();
  });

  test("a part that fails stops the rest", async () => {
    const { client, holder } = await setUp();
    const withTask = managerOn(client, { leaderElection }).manager;
    withTask.add(() => Promise.reject(new Error("no")));
    expect(await start(withTask).ended).toMatchObject({ message: "no" });
    expect(await holder()).toBe("");

    const withMissingKind = managerOn(client, { health: local }).manager;
    withMissingKind.controller({ ...Site, plural: "missing" }, { reconcile });
    expect(await start(withMissingKind).ended).toSatisfy(isNotFound);
    expect(await failure(probe(withMissingKind, "/healthz"))).toMatchObject({ cause: { code: "ECONNREFUSED" } });

    const health = { ...local, port: await listen(createServer()) };
    expect(await start(managerOn(client, { health }).manager).ended).toMatchObject({ code: "EADDRINUSE" });

    const { certFile, key } = makeCertificate(newFolder(), "a");
    expect(() => managerOn(client, { webhooks: { ...local, certFile, keyFile: key } })).toThrow(
      /^webhooks.certFile and webhooks.keyFile must be the paths of PEM files$/,
    );
  });

  test("picks up a renewed certificate, but not half of one, and can demand the caller's", async () => {
    const folder = newFolder();
    const [old, renewed, caller] = ["old", "new", "caller"].map((name) => makeCertificate(folder, name));
    const webhooks = { ...local, certFile: old.certFile, keyFile: old.keyFile, clientCaFile: caller.certFile };
    const { manager, problems } = managerOn((await setUp()).client, { webhooks });
    manager.webhook(
      "/check",
      createValidatingWebhook(ConfigMap, () => allow()),
    );
    start(manager);
    await until(() => manager.isReady);
    const trusting = (ca: string) => review(manager, "/check", { ca, cert: caller.cert, key: caller.key });
    copyFileSync(renewed.certFile, old.certFile);
    await until(() => problems().length);
    expect((await trusting(old.cert)).response.allowed).toBe(true);
    writeFileSync(join(folder, "old.key"), renewed.key);
    await until(() => trusting(renewed.cert));
    expect(await failure(review(manager, "/check", { ca: renewed.cert }))).toHaveProperty("code");
    expect(problems()[0]).toMatchObject({ message: "keeping the last good certificate" });
  });

  test("serves controller-runtime's metrics", async () => {
    const { client, add } = await setUp();
    for (const name of ["b", "c"]) await add(name);
    const tls = makeCertificate(newFolder(), "a");
    const { manager } = managerOn(client, {
      leaderElection,
      health: local,
      metrics: local,
      webhooks: serving(tls),
    });
    const gate = createGate();
    gate.close();
    onTestFinished(gate.open);
    const steps = [reconcile, () => ({ requeueAfterMs: 600_000 }), () => Promise.reject(new Error("no")), gate.passed];
    const controller = manager.controller(ConfigMap, { backoffMs: () => 0, reconcile: () => steps.shift()?.() });
    manager.webhook(
      "/check",
      createValidatingWebhook(ConfigMap, () => allow()),
    );
    start(manager);
    await until(() => steps.length === 0);
    for (const _ of [1, 2]) controller.enqueue(`${client.namespace}/a`);
    await review(manager, "/check", { ca: tls.cert });
    const lines = (await (await fetch(`http://127.0.0.1:${manager.ports.health}/metrics`)).text()).split("\n");
    gate.open();
    const [own, queue] = ['controller="configmap"', 'name="configmap",controller="configmap"'];
    expect(lines).toEqual(
      expect.arrayContaining([
        ...["success", "error", "requeue_after"].map(
          (result) => `controller_runtime_reconcile_total{${own},result="${result}"} 1`,
        ),
        `controller_runtime_reconcile_errors_total{${own}} 1`,
        `controller_runtime_reconcile_time_seconds_count{${own}} 3`,
        `controller_runtime_active_workers{${own}} 1`,
        `controller_runtime_max_concurrent_reconciles{${own}} 1`,
        `workqueue_depth{${queue}} 1`,
        `workqueue_adds_total{${queue}} 5`,
        `workqueue_retries_total{${queue}} 2`,
        `workqueue_queue_duration_seconds_count{${queue}} 4`,
        `workqueue_work_duration_seconds_count{${queue}} 3`,
        expect.stringMatching(/^workqueue_unfinished_work_seconds.* \d+\.\d+$/),
        expect.stringMatching(/^workqueue_longest_running_processor_seconds.* \d+\.\d+$/),
        'leader_election_master_status{name="test"} 1',
        'controller_runtime_webhook_requests_total{webhook="/check",code="200"} 1',
        'controller_runtime_webhook_latency_seconds_count{webhook="/check"} 1',
        expect.stringMatching(/^process_resident_memory_bytes \d+/),
      ]),
    );
  });

  test("adds its metrics to the user's registry, run after run", async () => {
    const { client } = await setUp();
    const registry = new Registry();
    const own = new Counter({ name: "own_total", help: "Ours.", registers: [registry] });
    for (const count of [1, 2]) {
      const { manager } = managerOn(client, { metrics: { registry } });
      manager.controller(ConfigMap, { reconcile: () => void own.inc() });
      const { stop } = start(manager);
      await until(async () => (await registry.metrics()).includes(`result="success"} ${count}`));
      expect(await stop()).toBeUndefined();
      expect(manager.ports).toEqual({});
    }
    expect(await registry.metrics()).toContain("own_total 2");
  });

  test("logs lines of JSON without an error's other properties, and outlives a broken logger", async () => {
    const { client } = await setUp();
    const printed = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    const broken = () => JSON.parse("broken");
    for (const logger of [undefined, { debug: broken, info: broken, warn: broken, error: broken }]) {
      const { manager } = managerOn(client, { logger });
      let attempts = 0;
      manager.controller(ConfigMap, {
        reconcile(_, { log }) {
          log.debug("hidden");
          if (++attempts === 1) throw Object.assign(new Error("no", { cause: new Error("why") }), { token: "hush" });
        },
      });
      const { stop } = start(manager);
      await until(() => attempts === 2);
      expect(await stop()).toBeUndefined();
    }
    const lines = printed.mock.calls.flatMap(([line]) => (typeof line === "string" ? line : []));
    expect(lines.map((line) => JSON.parse(line)).find(({ level }) => level === "error")).toMatchObject({
      message: "a reconcile failed",
      controller: "configmap",
      error: expect.stringMatching(/^Error: no\n.*caused by: Error: why/s),
    });
    expect(lines.join()).not.toMatch(/hush|hidden/);
  });

  test("its RBAC rules are enough in one namespace, and give nothing beyond", async () => {
    const { client: admin, namespace, holder } = await setUp();
    const impersonate = { user: `system:serviceaccount:${namespace}:test` };
    const client = await connect({ kubeconfig: cluster.kubeconfig, namespace, impersonate });
    const { manager, problems } = managerOn(client, { leaderElection });
    manager.needs(Secret, ["get"], { names: ["key"] });
    manager.controller(Site, {
      owns: [ConfigMap],
      finalizer: { name: "example.com/a", cleanUp() {} },
      async reconcile(_, { apply, setStatus, event }) {
        await client.resource(Secret).getIfExists("key");
        await apply(ConfigMap, { metadata: { name: "child" } });
        event("Normal", "Synced", "done");
        await setStatus({ url: "u" });
      },
    });
    expect(manager.rbac().map(({ kind }) => kind)).toEqual(["ServiceAccount", "Role", "RoleBinding"]);
    await admin.applyManifest(manager.rbac(), { fieldManager: "test" });
    await until(() => client.resource(Site).list());
    const { stop } = start(manager);
    const sites = admin.resource(Site);
    await sites.create({ metadata: { name: "a" }, spec: {} });
    await until(async () => (await sites.get("a")).status);
    await sites.delete("a");
    await until(async () => !(await sites.getIfExists("a")));
    expect(await stop()).toBeUndefined();
    expect(await holder()).toBe("");
    expect(problems()).toEqual([]);
    for (const forbidden of [
      () => client.resource(Secret).get("other"),
      () => client.resource(Lease).get("other"),
      () => client.resource(Site).delete("a"),
      () => client.resource(ConfigMap, { namespace: "default" }).list(),
    ]) {
      expect(await failure(forbidden())).toSatisfy(isForbidden);
    }
  });
});

test("a manager refuses a wrong declaration at once", async () => {
  const client = await connect({ server: "https://127.0.0.1" });
  const create = (options: object) => () => createManager(client, { name: "a", ...options });
  expect(create({ name: "My Operator" })).toThrow("must be a short DNS name");
  expect(create({ namespace: "" })).toThrow("not the name of a namespace");
  expect(create({ health: {} })).toThrow("health.port must be a number");
  expect(create({ metrics: { port: "8080" } })).toThrow("metrics.port must be a number");
  expect(create({ leaderElection: { leaseMs: 1000, renewDeadlineMs: 2000 } })).toThrow("leaseMs must be longer");
  expect(create({ logger: { info() {} } })).toThrow("a logger needs");

  const manager = create({})();
  const declare = (kind: any, options: any) => () => manager.controller(kind, { reconcile, ...options });
  expect(declare(Binding, {})).toThrow("expected a kind that can be watched");
  expect(declare(Site, { reconcile: undefined })).toThrow("reconcile must be a function");
  expect(declare(Site, { concurrency: 0 })).toThrow("concurrency must be");
  expect(declare(Site, { owns: [undefined] })).toThrow("expected a kind that can be watched");
  expect(declare(Site, { owns: [Namespace] })).toThrow("cannot own the cluster-scoped Namespace");
  expect(declare(Site, { watches: [Secret] })).toThrow("keys, in each of watches, must be a function");
  expect(declare(Site, { finalizer: { name: "mine", cleanUp() {} } })).toThrow('must be like "example.com/dns"');
  declare(Site, {})();
  expect(declare(Site, {})).toThrow('already a controller named "site"');
  manager.webhook("/a", () => new Response());
  expect(() => manager.webhook("/a", () => new Response())).toThrow("already a webhook at /a");
  expect((await failure(manager.run())).message).toContain("needs the option webhooks");
});

test("a manager, its controllers and its informers refuse an unknown option", async () => {
  const client = await connect({ server: "https://127.0.0.1" });
  const create = (options: object) => () => createManager(client, { name: "a", ...options });
  const manager: any = create({})();
  const declare = (options: object) => () => manager.controller(Site, { reconcile, ...options });
  for (const misuse of [
    create({ typo: ["a"] }),
    create({ leaderElection: { typo: 1 } }),
    ...["health", "metrics", "webhooks"].map((server) => create({ [server]: { port: 1, typo: 1 } })),
    declare({ typo: 1 }),
    declare({ owns: [{ source: Secret, typo: 1 }] }),
    declare({ watches: [{ source: Secret, keys() {}, typo: 1 }] }),
    declare({ finalizer: { name: "example.com/a", cleanUp() {}, typo: 1 } }),
    () => manager.informer(Secret, { typo: 1 }),
    () => manager.add(() => {}, { typo: 1 }),
    () => manager.needs(Secret, ["get"], { typo: 1 }),
    () => manager.rbac({ typo: 1 }),
  ]) {
    expect(misuse).toThrow('cannot have "typo"');
  }
  await expect(manager.run({ typo: 1 })).rejects.toThrow('cannot have "typo"');
});
