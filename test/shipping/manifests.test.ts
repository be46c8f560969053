import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { Deployment, ReplicaSet } from "kubewire/apps/v1";
import { createManager, offlineClient, type ManagerOptions } from "kubewire/controller";
import { Lease } from "kubewire/coordination/v1";
import { ConfigMap, Namespace, Pod, Secret, Service } from "kubewire/core/v1";
import { ClusterRole, Role } from "kubewire/rbac/v1";
import { allow, createMutatingWebhook, createValidatingWebhook } from "kubewire/webhook";
import { toYaml } from "kubewire/yaml";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { createLog } from "../../src/controller/logger.js";
import { failure, freshClient } from "../client/support.js";
import { recordLog, start, until } from "../controller/support.js";
import { freePort } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { runCli } from "../support/run.js";
import { sharedPath } from "../support/shared.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { host, newKind, newName } from "./support.js";

const image = "example.com/boxer:1";
const { V1, V2, crd, conversion } = newKind();
const offline = await offlineClient({ namespace: "home" });
const files = { port: 9443, certFile: "/certs/server.crt", keyFile: "/certs/server.key" };

function boxer(options: Partial<ManagerOptions> = {}) {
  const manager = createManager(offline, { name: "boxer", webhooks: { port: 9443 }, ...options });
  manager.controller(V2, { reconcile() {} });
  manager.webhook("/convert", conversion);
  manager.webhook(
    "/mutate",
    createMutatingWebhook([V1, V2], () => allow()),
    { reinvocationPolicy: "IfNeeded" },
  );
  manager.webhook(
    "/validate",
    createValidatingWebhook(V2, () => allow()),
    { operations: ["DELETE"], timeoutSeconds: 3 },
  );
  return manager;
}

const manifestsOf = (options: Partial<ManagerOptions> = {}, more = {}) =>
  boxer(options).manifests({ image, crds: [crd], ...more });

const podOf = (objects: object[]) => objects.find(Deployment.is)!.spec!.template.spec!;

describe("manifests", () => {
  test("hold all that a cluster needs, with the webhooks last", () => {
    expect(manifestsOf().map(({ kind }) => kind)).toEqual([
      "Namespace",
      "CustomResourceDefinition",
      "ServiceAccount",
      "ClusterRole",
      "ClusterRoleBinding",
      "Role",
      "RoleBinding",
      "Service",
      "Deployment",
      "MutatingWebhookConfiguration",
      "ValidatingWebhookConfiguration",
    ]);
  });

  test("register each handler for its kinds, through a Service that leads to the webhooks' port", () => {
    const objects = manifestsOf();
    const service = (path: string) => ({ service: { name: "boxer", namespace: "home", path, port: 443 } });
    const rule = (version: string, operations: string[]) => ({
      apiGroups: [V1.group],
      apiVersions: [version],
      resources: ["boxes"],
      operations,
      scope: "*",
    });
    const common = {
      admissionReviewVersions: ["v1"],
      failurePolicy: "Fail",
      matchPolicy: "Equivalent",
      sideEffects: "None",
    };
    expect(objects.find(MutatingWebhookConfiguration.is)!.webhooks).toEqual([
      {
        ...common,
        name: "mutate.boxer.home",
        clientConfig: service("/mutate"),
        rules: [rule("v1", ["CREATE", "UPDATE"]), rule("v2", ["CREATE", "UPDATE"])],
        reinvocationPolicy: "IfNeeded",
      },
    ]);
    expect(objects.find(ValidatingWebhookConfiguration.is)!.webhooks).toEqual([
      {
        ...common,
        name: "validate.boxer.home",
        clientConfig: service("/validate"),
        rules: [rule("v2", ["DELETE"])],
        timeoutSeconds: 3,
      },
    ]);
    expect(objects.find(CustomResourceDefinition.is)!.spec.conversion!.webhook!.clientConfig).toEqual(
      service("/convert"),
    );
    const { selector, ports } = objects.find(Service.is)!.spec!;
    expect(selector).toEqual(objects.find(Deployment.is)!.spec!.template.metadata!.labels);
    expect(podOf(objects).containers[0].ports).toContainEqual({
      name: ports![0].targetPort,
      containerPort: 9443,
      protocol: "TCP",
    });
  });

  test("limit every right to Secrets, CRDs and configurations by name, and give none of them with files", () => {
    const sensitiveRules = (objects: object[]) =>
      [...objects.filter(Role.is), ...objects.filter(ClusterRole.is)]
        .flatMap(({ rules }) => rules!)
        .filter(({ resources }) => /secrets|definitions|configurations/.test(resources![0]));
    expect(sensitiveRules(manifestsOf()).map(({ resourceNames }) => `${resourceNames}`)).toEqual([
      "boxer-webhook-certificate",
      "boxer.home",
      "boxer.home",
      crd.metadata.name,
    ]);
    expect(sensitiveRules(manifestsOf({ webhooks: files }))).toEqual([]);
  });

  test("can be changed without changing each other, the CRD or the next call's", () => {
    const manager = boxer();
    const objects = manager.manifests({ image, crds: [crd] });
    const before = structuredClone(objects);
    const { metadata, spec } = objects.find(Deployment.is)!;
    metadata!.labels!.team = "a";
    objects.find(CustomResourceDefinition.is)!.spec.versions!.pop();
    expect(spec!.selector.matchLabels).not.toHaveProperty("team");
    expect(manager.manifests({ image, crds: [crd] })).toEqual(before);
  });

  test("never run two replicas of controllers that hold no election", () => {
    const { spec } = manifestsOf({ leaderElection: false }).find(Deployment.is)!;
    expect(spec).toMatchObject({ replicas: 1, strategy: { type: "Recreate" } });
  });

  test("give a pod time for the manager's whole shutdown", () => {
    expect(podOf(manifestsOf({ shutdownMs: 120_000 })).terminationGracePeriodSeconds).toBeGreaterThan(125);
  });

  test.each([
    ["default", {}],
    ["kube-system", {}],
    ["shop", { namespace: "shop" }],
  ])("leave out the namespace %s, which holds other things", (namespace, options) => {
    expect(manifestsOf(options, { namespace }).find(Namespace.is)).toBeUndefined();
  });

  test("register webhooks only for the namespace that the manager watches", () => {
    const [webhook] = manifestsOf({ namespace: "shop" }).find(ValidatingWebhookConfiguration.is)!.webhooks!;
    expect(webhook.namespaceSelector!.matchExpressions).toMatchObject([{ operator: "In", values: ["shop"] }]);
  });

  test("mount cert-manager's Secret at the files' paths, and have it fill in each caBundle", () => {
    const objects = manifestsOf({ webhooks: files });
    const certificate: any = objects.find(({ kind }) => kind === "Certificate");
    expect(certificate.spec.dnsNames).toEqual(["boxer.home.svc"]);
    const { volumes, containers } = podOf(objects);
    expect(volumes![1].secret).toEqual({
      secretName: certificate.spec.secretName,
      items: [
        { key: "tls.crt", path: "server.crt" },
        { key: "tls.key", path: "server.key" },
      ],
    });
    expect(containers[0].volumeMounts![1]).toMatchObject({ name: volumes![1].name, mountPath: "/certs" });
    const injected = objects.filter(
      ({ metadata }) => metadata!.annotations?.["cert-manager.io/inject-ca-from"] === "home/boxer",
    );
    expect(injected).toHaveLength(3);
  });

  test.runIf(has("shared"))("ask cert-manager only for what its CRDs allow", async () => {
    const objects = manifestsOf({ webhooks: files }).filter(({ apiVersion }) => apiVersion === "cert-manager.io/v1");
    const result = await runCli(["validate", "-", "--strict", "--crd", sharedPath("crds/cert-manager")], {
      input: toYaml(...objects),
    });
    expect(result.code, result.stdout + result.stderr).toBe(0);
  });

  test("mount a Secret of the user's, with its authority", () => {
    const objects = manifestsOf({ webhooks: files }, { tls: { secretName: "mine", ca: "PEM" } });
    expect(objects.map(({ kind }) => kind)).not.toContain("Certificate");
    expect(podOf(objects).volumes![1].secret!.secretName).toBe("mine");
    expect(objects.find(MutatingWebhookConfiguration.is)!.webhooks![0].clientConfig.caBundle).toBe(btoa("PEM"));
  });

  const withWebhook =
    (handler: any, options?: any, path: any = "/more") =>
    () => {
      const manager = boxer();
      manager.webhook(path, handler, options);
      return manager.manifests({ image, crds: [crd] });
    };
  const anyKind = createValidatingWebhook("*", () => allow());

  test.each([
    [() => boxer().manifests(undefined as any), "needs an image"],
    [() => manifestsOf({}, { namespace: "A" }), "not the name of a namespace"],
    [() => manifestsOf({}, { namespace: "a' || true" }), "not the name of a namespace"],
    [() => manifestsOf({}, { crds: [] }), "so pass that CRD in crds"],
    [() => manifestsOf({}, { crds: [crd, newKind().crd] }), "needs a conversion webhook"],
    [() => manifestsOf({}, { crds: [V1] }), "crds takes CustomResourceDefinitions"],
    [() => manifestsOf({}, { url: "http://127.0.0.1" }), "url must be like"],
    [() => manifestsOf({}, { replicas: 1.5 }), "whole number"],
    [() => manifestsOf({}, { imag: "a" }), 'cannot have "imag"'],
    [() => manifestsOf({}, { tls: { secretName: "a" } }), "tls is for a manager with"],
    [() => manifestsOf({ health: { port: 0 } }), "health.port is 0"],
    [() => manifestsOf({ webhooks: undefined }), "needs the option webhooks"],
    [() => manifestsOf({ webhooks: false }), "without its conversion"],
    [() => manifestsOf({ webhooks: { ...files, certFile: "tls.crt" } }), "absolute paths"],
    [() => manifestsOf({ webhooks: { port: 1, certFile: "/a/b" } }), "must be the paths of PEM files"],
    [() => manifestsOf({ webhooks: { port: 1, certificateLifetimeMs: 365 } }), "from 10 seconds"],
    [() => manifestsOf({ logLevel: "trace" as any }), "logLevel must be one of"],
    [
      withWebhook(
        createValidatingWebhook(Pod, () => allow()),
        {},
        "/checkPods",
      ),
      "only lower-case names",
    ],
    [withWebhook(anyKind), "give it the option rules"],
    [withWebhook(anyKind, { operations: [] }), "not empty"],
    [withWebhook(anyKind, { reinvocationPolicy: "Never" }), 'cannot have "reinvocationPolicy"'],
    [withWebhook(() => new Response()), "give it the option wraps"],
  ])("refuse what cannot work (%#)", (make, message) => {
    expect(make).toThrow(message);
  });

  test("come from a client that sends nothing", async () => {
    expect((await failure(offline.resource(Pod).list())).message).toContain("an offline client makes no request");
  });
});

describe.runIf(has("cluster"))("on a server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  test.each([
    ["boxer", { port: 9443 }],
    ["1.boxer", files],
    ["b".repeat(63), { port: 8081 }],
  ])("the objects of %s are valid, and its pod passes the restricted level", async (name, webhooks) => {
    const { client, namespace } = await freshClient(cluster);
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await client.resource(Namespace).patch(namespace, { merge: { metadata: { labels } } });
    const manager = boxer({ name, webhooks, metrics: { port: 8080 } });
    for (const path of ["/a/b", "/a-b", "/", "/a.b/", `/${"x/".repeat(80)}`] as const) {
      manager.webhook(
        path,
        createValidatingWebhook([Pod, Secret, Lease, Role], () => allow()),
      );
    }
    const objects = manager.manifests({ image, namespace, crds: [crd] });
    // A dry run, since the server must not dial a Service. A binding's role need not exist for the administrator.
    const builtIn = objects.filter(({ apiVersion }) => apiVersion !== "cert-manager.io/v1");
    await client.applyManifest(builtIn, { fieldManager: "test", dryRun: true });

    const create = (spec: any) => client.resource(Pod).create({ metadata: { name: "a" }, spec }, { dryRun: true });
    const unrestricted = { ...podOf(objects), securityContext: {} };
    await expect.poll(() => create(unrestricted).catch(String), patiently).toContain("violates PodSecurity");
    await create(podOf(objects));
  });

  test.each([
    ["mutating", createMutatingWebhook],
    ["validating", createValidatingWebhook],
  ] as const)(
    "a %s webhook for everything that is down lets the operator start, and nothing else",
    async (_, create) => {
      const { client, namespace } = await freshClient(cluster);
      const elsewhere = (await freshClient(cluster)).client;
      // The server is shared, so the webhook sees only objects with this label.
      const labels = { test: newName() };
      const leaderElection = { name: "lock", namespace: elsewhere.namespace };
      const manager = createManager(client, { name: "guard", webhooks: { port: 9443 }, leaderElection });
      manager.webhook(
        "/all",
        (create as typeof createValidatingWebhook)("*", () => allow()),
        {
          rules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"] }],
          objectSelector: { matchLabels: labels },
        },
      );
      const objects = manager.manifests({
        image,
        crds: [newKind().onlyV2],
        url: `https://${host}:${await freePort()}`,
      });
      const configuration = objects.at(-1)!;
      await client.applyManifest([configuration], { fieldManager: "test" });
      const configurations = client.resource(await client.resolve(configuration.kind));
      onTestFinished(async () => void (await configurations.delete(configuration.metadata!.name!)));

      const spec = podOf(objects);
      const pod = (metadata: object, own = client) =>
        own.resource(Pod).create({ metadata: { ...metadata, labels }, spec }, { dryRun: true });
      const blocked = "failed calling webhook";
      await expect.poll(() => pod({ name: "other" }).catch(String), patiently).toContain(blocked);
      expect(await pod({ generateName: "guardian-" }).catch(String)).toContain(blocked);
      expect(await pod({ name: "guard-1" }, elsewhere).catch(String)).toContain(blocked);
      const map = (name: string) => client.resource(ConfigMap).create({ metadata: { name, labels } }).catch(String);
      expect(await map("guard")).toContain(blocked);

      for (const { metadata } of objects) metadata!.labels = { ...metadata!.labels, ...labels };
      await client.applyManifest(objects, { fieldManager: "test" });
      await client.applyManifest(objects, { fieldManager: "test" });
      const { selector, template } = objects.find(Deployment.is)!.spec!;
      await client
        .resource(ReplicaSet)
        .create({ metadata: { name: "guard-5d8f", labels }, spec: { selector, template } });
      await pod({ generateName: "guard-5d8f-" });
      await client.resource(Pod).create({ metadata: { name: "guard-5d8f-x", labels }, spec });
      await client.resource(Pod).status.patch("guard-5d8f-x", { merge: { status: { phase: "Running" } } });
      await client.resource(Pod).delete("guard-5d8f-x");
      await client.resource(Secret).create({ metadata: { name: "guard-webhook-certificate", labels } });
      await elsewhere.resource(Lease).create({ metadata: { name: "lock", labels } });
      expect(await map("kube-root-ca.crt")).toMatchObject({ metadata: { namespace } });
      await client
        .resource(Pod, { namespace: "kube-system" })
        .create({ metadata: { name: "network", labels }, spec }, { dryRun: true });
    },
  );

  test("a manager without the health option serves the probes that its Deployment names", async () => {
    const [{ name, value }] = podOf(manifestsOf()).containers[0].env!;
    expect(podOf(manifestsOf()).containers[0].ports).toContainEqual({
      name: "health",
      containerPort: Number(value),
      protocol: "TCP",
    });
    vi.stubEnv(name, `${await freePort()}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const manager = createManager((await freshClient(cluster)).client, { name: "a", logger: recordLog().logger });
    start(manager);
    await until(() => manager.isReady);
    expect((await fetch(`http://${host}:${process.env[name]}/readyz`)).status).toBe(200);
  });

  test("with webhooks: false a manager runs without serving them, and logLevel holds messages back", async () => {
    const { client } = await freshClient(cluster);
    const { logger, lines } = recordLog();
    const manager = createManager(client, {
      name: "a",
      namespace: client.namespace,
      webhooks: false,
      logger,
      logLevel: "warn",
    });
    manager.webhook("/convert", conversion);
    manager.controller(ConfigMap, {
      reconcile(_, { log }) {
        log.info("quiet");
        log.warn("loud");
      },
    });
    await client.resource(ConfigMap).create({ metadata: { name: "a" } });
    start(manager);
    await until(() => lines.length > 0);
    expect(lines.map(({ message }) => message)).toEqual(["loud"]);
    expect(manager.ports).toEqual({});
    expect((await client.resource(Secret).list()).items).toEqual([]);
  });
});

test.each([
  [undefined, ["info"]],
  ["debug", ["debug", "info"]],
] as const)("at the level %s the default logger prints %j", (logLevel, expected) => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const log = createLog(undefined, logLevel);
  log.debug("a");
  log.info("a");
  expect(printed.mock.calls.map(([line]) => JSON.parse(line).level)).toEqual(expected);
});
