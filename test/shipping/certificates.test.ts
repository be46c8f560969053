import { X509Certificate } from "node:crypto";
import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect, isForbidden, type Client } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { Secret } from "kubewire/core/v1";
import { RoleBinding } from "kubewire/rbac/v1";
import { allow, createMutatingWebhook, createValidatingWebhook, type Webhook } from "kubewire/webhook";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { untilGranted } from "../../src/testing/in-effect.js";
import { failure, freshClient, makeCertificate } from "../client/support.js";
import { recordLog, start, until } from "../controller/support.js";
import { freePort } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { clientOfAccount, host, keepCalling, kubectlWith, newKind, servedAt } from "./support.js";

const secretName = "boxer-webhook-certificate";

const authoritiesIn = (caBundle = "") => atob(caBundle).match(/BEGIN CERTIFICATE/g)?.length ?? 0;

describe.runIf(has("cluster"))("a manager's own certificate", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  async function setUp(files?: { certFile: string; keyFile: string; cert: string }) {
    const { client, namespace } = await freshClient(cluster);
    const { V1, V2, crd, conversion } = newKind();
    const port = await freePort();
    const log = recordLog();
    const webhooks: Record<`/${string}`, Webhook> = {
      "/convert": conversion,
      "/mutate": createMutatingWebhook(V1, ({ object }) => {
        if (object?.spec) object.spec.note = "mutated";
        return allow();
      }),
      "/validate": createValidatingWebhook(V1, () => allow()),
    };
    function replica(own: Client, options = {}) {
      const manager = createManager(own, {
        name: "boxer",
        logger: log.logger,
        webhooks: { host, port, certFile: files?.certFile, keyFile: files?.keyFile, ...options },
      });
      for (const [path, wraps] of Object.entries(webhooks)) {
        // The API server must then check the certificate on every call.
        const closing = async (request: Request) => {
          const reply = await wraps(request);
          reply.headers.set("connection", "close");
          return reply;
        };
        manager.webhook(path as `/${string}`, closing, { wraps });
      }
      return manager;
    }
    const objects = replica(client).manifests({
      image: "none",
      crds: [crd],
      tls: files && { secretName: "mine", ca: files.cert },
      url: `https://${host}:${port}`,
    });
    await client.applyManifest(objects, { fieldManager: "installer" });
    await untilGranted(client, objects, `system:serviceaccount:${namespace}:boxer`, patiently.timeout);
    const own = await clientOfAccount(cluster, client, "boxer");
    const name = `boxer.${namespace}`;
    const [mutating, validating] = [
      client.resource(MutatingWebhookConfiguration),
      client.resource(ValidatingWebhookConfiguration),
    ] as const;
    onTestFinished(async () => void (await Promise.allSettled([mutating.delete(name), validating.delete(name)])));

    /** Goes through all three webhooks. */
    async function call() {
      const box = await client
        .resource(V2)
        .create({ metadata: { name: "a" }, spec: { replicas: 1 } }, { dryRun: true });
      expect(box.spec).toEqual({ replicas: 1, note: "mutated" });
    }
    const bundles = async () => [
      (await client.resource(CustomResourceDefinition).get(crd.metadata.name)).spec.conversion!.webhook!.clientConfig!
        .caBundle,
      (await mutating.get(name)).webhooks![0].clientConfig.caBundle,
      (await validating.get(name)).webhooks![0].clientConfig.caBundle,
    ];
    const secrets = client.resource(Secret);
    const stored = async () => (await secrets.get(secretName)).data!;
    async function run(options = {}) {
      const manager = replica(own, options);
      const running = start(manager);
      await until(() => manager.isReady);
      return { ...running, port: manager.ports.webhooks! };
    }
    async function untilRenewed(old: string) {
      await expect.poll(() => servedAt(port), { ...patiently, interval: 200 }).not.toBe(old);
    }
    const untilWorking = () => vi.waitFor(call, patiently);
    const handles = { client, own, secrets, validating };
    const steps = { replica, run, call, bundles, stored, untilRenewed, untilWorking };
    return { ...log, ...handles, ...steps, name, port, objects, crd };
  }

  test("is one for all replicas that start together, and needs no right to any other Secret", async () => {
    const { run, stored, bundles, untilWorking, lines, problems, own } = await setUp();
    const replicas = await Promise.all([run(), run({ port: 0 }), run({ port: 0 }), run({ port: 0 })]);
    const data = await stored();
    for (const { port } of replicas) expect(await servedAt(port)).toBe(data["tls.crt"]);
    for (const bundle of await bundles()) expect(bundle).toBe(data["ca.crt"]);
    expect(lines.filter(({ message }) => message === "made a new certificate")).toHaveLength(1);
    expect(new X509Certificate(atob(data["tls.crt"])).checkHost(`boxer.${own.namespace}.svc`)).toBeDefined();
    await untilWorking();
    expect(problems()).toEqual([]);
    const [secrets, other] = [own.resource(Secret), { metadata: { name: "other" } }];
    expect(await failure(secrets.list())).toSatisfy(isForbidden);
    expect(await failure(secrets.create(other))).toSatisfy(isForbidden);
    expect(await failure(secrets.apply(other, { fieldManager: "a" }))).toSatisfy(isForbidden);
  });

  test("survives a new apply, a replace and a deleted configuration", async () => {
    const { client, run, call, stored, bundles, untilWorking, objects, validating, name, problems } = await setUp();
    await run();
    await untilWorking();
    const { "ca.crt": authority } = await stored();
    const stopCalling = keepCalling(call);
    await kubectlWith(cluster, objects, "apply");
    await kubectlWith(cluster, objects, "apply");
    await kubectlWith(cluster, objects, "apply", "--server-side");
    await client.applyManifest(objects, { fieldManager: "boxer" });
    expect(await stopCalling()).toEqual([]);

    await kubectlWith(cluster, objects, "replace");
    await expect.poll(bundles, patiently).toEqual([authority, authority, authority]);
    await validating.delete(name);
    await until(() => problems().some(({ message }) => message.includes("not registered")));
    expect(await validating.getIfExists(name)).toBeUndefined();
    await kubectlWith(cluster, objects, "apply");
    await expect.poll(bundles, patiently).toEqual([authority, authority, authority]);
    await untilWorking();
  });

  test("is renewed with its authority before it expires, without a failed call, and the old authority goes", async () => {
    const { run, call, stored, bundles, untilRenewed, untilWorking, port } = await setUp();
    await run({ certificateLifetimeMs: 3_600_000 });
    await untilWorking();
    const old = await stored();
    const stopCalling = keepCalling(call);
    // For a replica that wants a year, an hour is too little.
    await run({ port: 0 });
    await untilRenewed(old["tls.crt"]);
    await call();
    const renewed = await stored();
    expect(await servedAt(port)).toBe(renewed["tls.crt"]);
    for (const bundle of await bundles()) expect(authoritiesIn(bundle)).toBe(2);
    // This one retires old authorities after a few seconds.
    await run({ port: 0, certificateLifetimeMs: 10_000 });
    await expect.poll(bundles, { ...patiently, interval: 200 }).toEqual(Array(3).fill(renewed["ca.crt"]));
    await call();
    expect(await stopCalling()).toEqual([]);
  });

  test("is renewed by the clock alone", async () => {
    const { run, stored } = await setUp();
    await run({ certificateLifetimeMs: 10_000 });
    const { "tls.crt": first } = await stored();
    await expect.poll(async () => (await stored())["tls.crt"], { ...patiently, interval: 200 }).not.toBe(first);
  });

  test("is replaced without a failed call when the Secret is deleted or damaged", async () => {
    const { run, call, secrets, stored, bundles, untilWorking } = await setUp();
    await run();
    await untilWorking();
    const stopCalling = keepCalling(call);
    await secrets.delete(secretName);
    await expect.poll(async () => (await bundles()).map(authoritiesIn), patiently).toEqual([2, 2, 2]);
    await secrets.patch(secretName, { merge: { data: { "tls.key": btoa("damaged") } } });
    await expect.poll(async () => (await bundles()).map(authoritiesIn), patiently).toEqual([3, 3, 3]);
    expect(atob((await stored())["tls.key"])).toContain("PRIVATE KEY");
    await call();
    expect(await stopCalling()).toEqual([]);
  });

  test("is still served while the manager has lost its right to the Secret", async () => {
    const { client, own, run, call, secrets, objects, problems, untilWorking } = await setUp();
    await run();
    await untilWorking();
    await client.resource(RoleBinding).delete(`${client.namespace}:boxer`);
    await until(() =>
      own
        .resource(Secret)
        .get(secretName)
        .then(() => false, isForbidden),
    );
    await secrets.delete(secretName);
    await until(() => problems().some(({ error }) => isForbidden(error)));
    await call();
    await client.applyManifest(objects.filter(RoleBinding.is), { fieldManager: "installer" });
    await expect.poll(async () => (await secrets.getIfExists(secretName))?.data, patiently).toBeDefined();
  });

  test("does not keep a server-side apply from removing the conversion", async () => {
    const { client, run, crd } = await setUp();
    await run();
    await client.applyManifest([{ ...crd, spec: { ...crd.spec, conversion: undefined } }], {
      fieldManager: "installer",
    });
    const { spec } = await client.resource(CustomResourceDefinition).get(crd.metadata.name);
    expect(spec.conversion).toEqual({ strategy: "None" });
  });

  test("is not made for a manager that has files, whose manifests bring the authority", async () => {
    const { run, secrets, untilWorking } = await setUp(makeCertificate(cluster.folder, "mine"));
    await run();
    await untilWorking();
    expect((await secrets.list()).items).toEqual([]);
  });

  test("stops a manager that may not read the Secret, with the server's reason", async () => {
    const { client, replica } = await setUp();
    const nobody = await connect({
      server: cluster.url,
      tls: { caFile: cluster.caFile },
      token: "nobody-token",
      namespace: client.namespace,
    });
    onTestFinished(() => nobody.close());
    const refusal = await start(replica(nobody)).ended;
    expect(refusal).toSatisfy(isForbidden);
    expect(refusal.message).toMatch(/rbac\(\), or connect with the namespace where the operator is installed$/);
  });
});
