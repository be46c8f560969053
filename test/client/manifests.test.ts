// Planning, ordering, pruning and waiting for a set of manifests.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Deployment } from "kubewire/apps/v1";
import { Job } from "kubewire/batch/v1";
import { formatPlan, isInvalid, RolloutError, WaitTimeoutError, type Fetch } from "kubewire/client";
import { ConfigMap, Namespace, Secret } from "kubewire/core/v1";
import { toYaml } from "kubewire/yaml";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import {
  bagDefinition,
  clusterRole,
  configMap,
  custom,
  deployment,
  job,
  namespaceOf,
  pod,
  podSpec,
  secret,
  serviceAccount,
  summaryOf,
} from "./manifest-objects.js";
import { createNamespace, failure, freshClient } from "./support.js";

const memberLabel = "applyset.kubernetes.io/part-of";
const plain = { fieldManager: "me" };
const options = { ...plain, prune: "set" };
const maps = (count: number, prefix = "m") =>
  Array.from({ length: count }, (_, index) => configMap(`${prefix}${index}`));

describe.runIf(has("cluster"))("a manifest", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  function kubectlApply(namespace: string, objects: object[], ...flags: string[]) {
    const file = join(cluster.folder, `${namespace}.yaml`);
    writeFileSync(file, toYaml(...objects));
    return cluster.kubectl("apply", "--validate=false", "-n", namespace, "-f", file, ...flags);
  }

  test.each([
    ["a path", "deploy/app.yaml"],
    ["an array of texts", [toYaml(configMap("a"))]],
  ])("that is %s is refused with advice", async (_, manifest: any) => {
    const { client } = await freshClient(cluster);
    await expect(client.diffManifest(manifest, plain)).rejects.toThrow("pass a file's content, not its path");
  });

  test.each([
    "stringData: { pin: 4711 }",
    "stringData: { config: { password: HUSH } }",
    "stringData: password=HUSH",
    "data: { pin: 4711 }",
    "data: [HUSH]",
    "data: { password: HUSH! }",
    "data: { pin: [HUSH] }\nstringData: { a: b }",
    "data: HUSH\nstringData: { a: b }",
    "stringData:\n  password: *HUSH",
  ])("with a faulty Secret is refused without its values: %j", async (content) => {
    const { client } = await freshClient(cluster);
    const manifest = `apiVersion: v1\nkind: Secret\nmetadata: { name: a }\n${content}\n`;
    expect((await failure(client.applyManifest(manifest, plain))).message).not.toMatch(/HUSH|4711\b/);
  });

  /** `hooks.before` runs before each request, and `log` has the start and the end of each apply. */
  async function setUp() {
    const hooks = { before: async (_method: string, _path: string): Promise<unknown> => undefined };
    const [log, warnings]: string[][] = [[], []];
    const wrapFetch =
      (next: Fetch): Fetch =>
      async (url, init) => {
        const path = new URL(url).pathname;
        const note = (what: string) => init.method === "PATCH" && log.push(`${what} ${path.split("/").at(-1)}`);
        note("start");
        await hooks.before(init.method, path);
        return next(url, init).finally(() => note("end"));
      };
    const { client, namespace } = await freshClient(cluster, {
      wrapFetch,
      onWarning: (text) => void warnings.push(text),
    });
    const mapNames = async () => (await client.resource(ConfigMap).list()).items.map(({ metadata }) => metadata.name);
    return { client, namespace, hooks, log, warnings, mapNames };
  }

  describe("is planned", () => {
    test("as a readable diff, without defaults or others' fields", async () => {
      const { client, namespace } = await setUp();
      await client.applyManifest(
        [configMap("a", { data: { file: "1\n2\n3\n", n: "1", old: "x" } }), configMap("b"), deployment("c")],
        options,
      );
      await client.resource(ConfigMap).patch("a", { merge: { data: { theirs: "1" } } });
      const manifest = [configMap("a", { data: { file: "1\n\x1b[2J\n3\n", n: "2", new: "y" } }), deployment("c")];
      expect(formatPlan(await client.diffManifest(manifest, options)).split("\n")).toEqual([
        `~ update ConfigMap ${namespace}/a`,
        "    ~ data.file, from line 2:",
        "        - 2",
        "        + \\u001b[2J",
        '    ~ data.n: "1" -> "2"',
        '    - data.old: "x"',
        '    + data.new: "y"',
        `- delete ConfigMap ${namespace}/b`,
        "",
        "0 to create, 1 to update, 1 to delete.",
      ]);
      await client.applyManifest(manifest, options);
      expect(formatPlan(await client.diffManifest(manifest, options))).toBe("No changes.");
    });

    test("after kubectl apply, and printed without a Secret's values", async () => {
      const { client, namespace } = await setUp();
      await kubectlApply(namespace, [secret("a", { stringData: { same: "HUSH", old: "HUSH", changed: "HUSH\n1" } })]);
      const manifest = [
        secret("a", { stringData: { same: "HUSH", changed: "HUSH\n2" } }),
        secret("b", { stringData: { key: "HUSH" }, metadata: { annotations: { copy: "HUSH" } } }),
        secret("c", { stringData: { key: "HUSH" }, metadata: { namespace: `${namespace}-new` } }),
        namespaceOf(`${namespace}-new`),
      ];
      const plan = await client.diffManifest(manifest, { ...plain, force: true });
      const text = formatPlan(plan);
      expect(text).toContain("- data.old: (hidden)");
      expect(text).toContain("~ data.changed: (hidden) -> (hidden)");
      expect(text).toContain("last-applied-configuration");
      expect(text).not.toMatch(/HUSH|SFVT/);
      const applied = await client.applyManifest(manifest, { ...plain, force: true });
      for (const index of [0, 1, 2]) expect(plan[index].object["data"]).toEqual(applied[index]["data"]);
      expect(plan[0].object.metadata.annotations).toEqual(applied[0].metadata.annotations);
    });

    test("when it brings a CRD, and when it gives the CRD a new field or version", async () => {
      const { client, namespace } = await setUp();
      const group = `${namespace}.example.com`;
      const colour = { colour: { type: "string" } };
      for (const [action, manifest] of [
        ["create", [custom(`${group}/v1`, "a", { size: 1 }), bagDefinition(group)]],
        ["update", [custom(`${group}/v1`, "a", { size: 1, colour: "red" }), bagDefinition(group, ["v1"], colour)]],
        ["update", [custom(`${group}/v2`, "a", { size: 2 }), bagDefinition(group, ["v1", "v2"], colour)]],
      ] as const) {
        const plan = await client.diffManifest(manifest, options);
        expect(summaryOf(plan)).toEqual([`${action} Bag a`, `${action} CustomResourceDefinition bags.${group}`]);
        expect(plan[0].isVerified).toBe(false);
        const [bag] = await client.applyManifest(manifest, { ...options, wait: true });
        expect(bag["spec"]).toEqual(plan[0].object["spec"]);
      }
    });

    test("without verifying what follows a changed admission rule", async () => {
      const { client } = await setUp();
      const spec = { limits: [{ type: "Container", default: { cpu: "1" } }] };
      const limits = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "limits" }, spec };
      const plan = await client.diffManifest([pod("before"), limits, pod("after")], plain);
      expect(plan.filter(({ isVerified }) => !isVerified)).toMatchObject([{ object: { metadata: { name: "after" } } }]);
    });

    test("when admission needs an object that it brings", async () => {
      const { client, namespace } = await setUp();
      const priority = {
        apiVersion: "scheduling.k8s.io/v1",
        kind: "PriorityClass",
        metadata: { name: namespace },
        value: 1,
      };
      const user = pod("a", { priorityClassName: namespace });
      await expect(client.diffManifest([user], plain)).rejects.toThrow("manifest[0]: pods");
      expect(summaryOf(await client.diffManifest([user, priority], plain))).toEqual([
        "create Pod a",
        `create PriorityClass ${namespace}`,
      ]);
    });
  });

  describe("is applied", () => {
    test("several objects at a time, in the orders that matter", async () => {
      const { client, log } = await setUp();
      const rbac = (kind: string, name: string, more = {}) => ({
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind,
        metadata: { name },
        ...more,
      });
      const manifest = [
        ...maps(24),
        deployment(
          "web",
          podSpec({ serviceAccountName: "account", volumes: [{ name: "v", secret: { secretName: "keys" } }] }),
        ),
        rbac("RoleBinding", "binding", { roleRef: { kind: "Role", name: "role" } }),
        rbac("Role", "role"),
        serviceAccount("account"),
        secret("keys"),
        { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" } },
        configMap("twice", { data: { a: "1" } }),
        configMap("twice", { data: { b: "2" } }),
      ];
      await client.applyManifest(manifest, plain);
      expect(log.join()).toMatch(/start m\d+,start m\d+/);
      for (const pair of [
        "m23 web",
        "account web",
        "keys web",
        "role binding",
        "web quota",
        "binding quota",
        "quota twice",
      ]) {
        const [earlier, later] = pair.split(" ");
        expect(log.indexOf(`end ${earlier}`), pair).toBeLessThan(log.indexOf(`start ${later}`));
      }
      expect(log.slice(-4)).toEqual(["start twice", "end twice", "start twice", "end twice"]);
      expect((await client.resource(ConfigMap).get("twice")).data).toEqual({ b: "2" });
    });

    test.each([
      [2, undefined, 0],
      [20, 1, 0],
      [20, undefined, 10],
    ])("up to the first error, after %i objects with concurrency %s", async (count, concurrency, mostAfter) => {
      const { client, hooks, mapNames } = await setUp();
      hooks.before = async (_, path) => path.includes("/after") && new Promise((resolve) => setTimeout(resolve, 200));
      const manifest = [...maps(count), configMap("BAD"), configMap("WORSE"), ...maps(40, "after")];
      const error = await failure(client.applyManifest(manifest, { ...plain, concurrency }));
      expect(error.message).toContain(`manifest[${count}]: ConfigMap "BAD" is invalid`);
      const names = await mapNames();
      expect(names.filter((name) => name.startsWith("m"))).toHaveLength(count);
      expect(names.length - count).toBeLessThanOrEqual(mostAfter);
    });

    test.each<[object[], object, string]>([
      [
        [configMap("a"), { ...job("x"), metadata: { generateName: "x-" } }],
        {},
        "manifest[1]: an object with only metadata.generateName",
      ],
      [[], {}, "the manifest is empty"],
      [[{ apiVersion: "v1", kind: "List", items: [] }], {}, "the manifest is empty"],
      [
        ["a", "b"].map((name) => `apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: { name: ${name} }\r\n`).join(""),
        {},
        'manifest:5: the object has a second kind; is a "---" missing?',
      ],
      [[configMap("a")], { prune: true }, "prune must be a name"],
      [[configMap("a")], { prune: "" }, "prune must be a name"],
      [[configMap("a")], { alsoPrune: ["Pod"] }, "alsoPrune takes"],
      [[configMap("a")], { concurrency: 0 }, "concurrency must be"],
      [[configMap("a"), secret("set")], {}, "has the name of the set"],
      [[configMap("a", { metadata: { labels: { [memberLabel]: "other" } } })], {}, "names another set"],
    ])("not at all if it is faulty: %#", async (manifest: any, more, message) => {
      const { client, requests } = await freshClient(cluster);
      await expect(client.applyManifest(manifest, { ...options, ...more })).rejects.toThrow(message);
      await expect(client.diffManifest(manifest, { ...options, ...more })).rejects.toThrow(message);
      expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
    });
  });

  describe("is pruned", () => {
    test("with the record that kubectl keeps, and never with kubectl's own", async () => {
      const { client, namespace } = await setUp();
      const other = await createNamespace(cluster);
      const manifest = [deployment("a"), configMap("b", { metadata: { namespace: other } })];
      const secrets = client.resource(Secret);
      vi.stubEnv("KUBECTL_APPLYSET", "true");
      onTestFinished(() => void vi.unstubAllEnvs());
      await kubectlApply(namespace, [manifest[0]], "--server-side", "--prune", "--applyset=set");
      const theirs = (await secrets.get("set")).metadata;
      await expect(client.applyManifest(manifest, options)).rejects.toThrow(/a set that "kubectl.*" manages/);
      await secrets.delete("set");
      await client.applyManifest([manifest[0]], options);
      const ours = (await secrets.get("set")).metadata;
      expect(ours.labels).toEqual(theirs.labels);
      expect(ours.annotations).toMatchObject({
        ...theirs.annotations,
        "applyset.kubernetes.io/tooling": "kubewire/v1",
      });

      // kubectl finds our members through our record, once that names kubectl as its tool.
      await client.applyManifest(manifest, options);
      await secrets.patch("set", {
        merge: { metadata: { annotations: { "applyset.kubernetes.io/tooling": "kubectl/v1" } } },
      });
      expect(await kubectlApply(namespace, [manifest[0]], "--server-side", "--prune", "--applyset=set")).toContain(
        "configmap/b pruned",
      );
    });

    test("never with a Secret that is something else", async () => {
      const { client } = await setUp();
      await client.applyManifest([secret("set")], plain);
      await expect(client.applyManifest([configMap("a")], options)).rejects.toThrow("is not the record of a set");
    });

    test("by listing only what the set has used, even under a new field manager", async () => {
      const { client, namespace, requests } = await freshClient(cluster);
      await client.applyManifest([configMap("a"), deployment("b")], options);
      for (const plurals of [["configmaps", "deployments"], ["configmaps"]]) {
        requests.length = 0;
        await client.applyManifest([configMap("a")], { ...options, fieldManager: "renamed" });
        const lists = requests.filter(({ url }) => url.searchParams.has("labelSelector"));
        expect(lists.map(({ url }) => url.pathname.split(`${namespace}/`)[1])).toEqual(plurals);
      }
      expect(await client.resource(Deployment).getIfExists("b")).toBeUndefined();
    });

    test("as planned, even if someone has deleted the record", async () => {
      const { client, mapNames } = await setUp();
      await client.applyManifest([configMap("a"), configMap("old")], options);
      await client.resource(Secret).delete("set");
      expect(summaryOf(await client.diffManifest([configMap("a")], options))).toEqual(["delete ConfigMap old"]);
      await client.applyManifest([configMap("a")], options);
      expect(await mapNames()).toEqual(["a"]);
    });

    test("without waiting for finalizers, and warns if the object comes back while they hold it", async () => {
      const { client, warnings } = await setUp();
      const held = configMap("held", { metadata: { finalizers: ["example.com/hold"] } });
      await client.applyManifest([held], options);
      await client.applyManifest([configMap("a")], options);
      expect(await client.diffManifest([configMap("a")], options)).toEqual([]);
      await client.applyManifest([held], options);
      expect(warnings).toEqual([expect.stringContaining("held is being deleted")]);
    });

    test("neither after an error nor in a dry run", async () => {
      const { client, mapNames } = await setUp();
      await client.applyManifest([configMap("old")], options);
      const record = await client.resource(Secret).get("set");
      await client.applyManifest([deployment("a")], { ...options, dryRun: true, wait: true });
      expect(await client.resource(Secret).get("set")).toEqual(record);
      expect(await failure(client.applyManifest([configMap("BAD")], options))).toSatisfy(isInvalid);
      expect(await mapNames()).toEqual(["old"]);
    });

    test("except for what is replaced, or leaves the set, just before its deletion", async () => {
      const { client, namespace, hooks, mapNames } = await setUp();
      const theirs = (await setUp()).client.resource(ConfigMap, { namespace });
      await client.applyManifest(
        ["edited", "gone", "left", "replaced"].map((name) => configMap(name)),
        options,
      );
      const meddlers = new Map<string, () => Promise<unknown>>([
        ["edited", () => theirs.patch("edited", { merge: { data: { a: "1" } } })],
        ["gone", () => theirs.delete("gone")],
        ["left", () => theirs.patch("left", { merge: { metadata: { labels: null } } })],
        ["replaced", () => theirs.delete("replaced").then(() => theirs.create(configMap("replaced")))],
      ]);
      hooks.before = async (method, path) => {
        const name = path.split("/").at(-1)!;
        const meddle = method === "DELETE" ? meddlers.get(name) : undefined;
        if (meddle) meddlers.delete(name);
        await meddle?.();
      };
      await client.applyManifest([configMap("new")], options);
      expect(await mapNames()).toEqual(["left", "new", "replaced"]);
    });

    test("not while another run changes the set", async () => {
      const { client, namespace, hooks, mapNames } = await setUp();
      const rival = (await setUp()).client;
      hooks.before = async (_, path) =>
        path.endsWith("/a") && rival.applyManifest([configMap("b"), deployment("c")], { ...options, namespace });
      await expect(client.applyManifest([configMap("a")], options)).rejects.toThrow("someone else changed the set");
      expect(await mapNames()).toEqual(["a", "b"]);
    });

    test("of a Namespace or a CRD only when told to, and never while the set needs it", async () => {
      const { client, namespace, warnings } = await setUp();
      const [home, spare, group] = [`${namespace}-home`, `${namespace}-spare`, `${namespace}.example.com`];
      const inHome = { ...options, namespace: home };
      const allowed = { ...inHome, alsoPrune: ["Namespace", "CustomResourceDefinition"] as const };
      const users = [custom(`${group}/v1`, "a", {}), configMap("b", { metadata: { namespace: spare } })];
      await client.applyManifest([...users, namespaceOf(home), namespaceOf(spare), bagDefinition(group)], inHome);
      expect(await client.diffManifest(users, allowed)).toEqual([]);
      await client.applyManifest([configMap("c")], inHome);
      expect(warnings).toContainEqual(expect.stringMatching(`Namespace ${spare} is not pruned: .*alsoPrune`));
      expect(summaryOf(await client.diffManifest([configMap("c")], allowed))).toEqual([
        `delete CustomResourceDefinition bags.${group}`,
        `delete Namespace ${spare}`,
      ]);
      await client.applyManifest([configMap("c")], allowed);
      expect((await client.resource(Namespace).get(spare)).status?.phase).toBe("Terminating");
      expect((await client.resource(Namespace).get(home)).status?.phase).toBe("Active");
    });

    test("not of the owner of an object that stays, which would go with it", async () => {
      const { client, namespace, warnings } = await setUp();
      const group = `${namespace}.example.com`;
      const allowed = { ...options, alsoPrune: ["CustomResourceDefinition"] as const };
      const before = [custom(`${group}/v1`, "top", {}), configMap("middle"), secret("wanted"), bagDefinition(group)];
      const [top, middle] = await client.applyManifest([...before, configMap("other")], allowed);
      const ownedBy = (...owners: any[]) => {
        const ownerReferences = owners.map(({ apiVersion, kind, metadata: { name, uid } }) => {
          return { apiVersion, kind, name, uid };
        });
        return { merge: { metadata: { ownerReferences } } };
      };
      await client.resource(ConfigMap).patch("middle", ownedBy(top));
      await client.resource(Secret).patch("wanted", ownedBy(middle));
      const after = [secret("wanted")];
      expect(summaryOf(await client.diffManifest(after, allowed))).toEqual(["delete ConfigMap other"]);
      await client.applyManifest(after, allowed);
      expect(warnings).toContainEqual(expect.stringMatching("middle is not pruned: .* Secret .*/wanted"));
      await client.resource(Secret).patch("wanted", ownedBy());
      expect(summaryOf(await client.diffManifest(after, allowed))).toEqual([
        "delete Bag top",
        "delete ConfigMap middle",
        `delete CustomResourceDefinition bags.${group}`,
      ]);
    });

    test("not of the owner of a Namespace that is kept", async () => {
      const { client, namespace } = await setUp();
      const role = clusterRole(namespace);
      const [{ metadata }] = await client.applyManifest([role], options);
      const ownerReferences = [{ apiVersion: role.apiVersion, kind: role.kind, name: namespace, uid: metadata.uid }];
      const owned = namespaceOf(`${namespace}-owned`, { metadata: { ownerReferences } });
      await client.applyManifest([role, owned], options);
      expect(summaryOf(await client.diffManifest([configMap("a")], options))).toEqual(["create ConfigMap a"]);
    });

    test("later, of a kind that is not served for now", async () => {
      const { client, namespace } = await setUp();
      const group = `${namespace}.example.com`;
      async function serve(served: boolean) {
        const definition = bagDefinition(group);
        definition.spec.versions[0].served = served;
        await client.applyManifest([definition], plain);
        await expect
          .poll(async () => (await client.discover()).some((kind) => kind.group === group), patiently)
          .toBe(served);
      }
      await serve(true);
      await client.applyManifest([custom(`${group}/v1`, "a", {})], options);
      await serve(false);
      await client.applyManifest([configMap("b")], options);
      await serve(true);
      expect(summaryOf(await client.diffManifest([configMap("b")], options))).toEqual(["delete Bag a"]);
    });
  });

  describe("is waited for", () => {
    const available = {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
      conditions: [
        { type: "Available", status: "True" },
        { type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" },
      ],
    };

    test("with progress, and pruned only afterwards", async () => {
      const { client } = await setUp();
      await client.applyManifest([configMap("old")], options);
      const events: string[] = [];
      const onProgress = ({ type, object, reason }: any) =>
        events.push([type, object.metadata.name, reason].join(" ").trim());
      const applying = client.applyManifest([deployment("a")], { ...options, wait: true, onProgress });
      for (const [count, status] of [
        [2, { observedGeneration: 1 }],
        [3, available],
      ] as const) {
        await expect.poll(() => events.length, patiently).toBe(count);
        await client.resource(Deployment).status.patch("a", { merge: { status: status as {} } });
      }
      expect((await applying)[0]["status"]).toMatchObject(available);
      expect(events).toEqual([
        "applied a",
        "waiting a its controller has not seen generation 1 yet",
        "waiting a 0 of 1 pods are updated",
        "ready a",
        "deleted old",
      ]);
    });

    test("until a timeout, which says what is not ready and why", async () => {
      const { client, namespace, mapNames } = await setUp();
      await client.applyManifest([configMap("old")], options);
      const error = await failure(
        client.applyManifest([configMap("a"), deployment("b"), job("c")], { ...options, wait: true, timeoutMs: 2500 }),
      );
      expect(error).toBeInstanceOf(WaitTimeoutError);
      expect(error.message.split("\n")).toEqual([
        "2 of 3 objects did not become ready within 2500 ms:",
        `  Deployment ${namespace}/b: its controller has not seen generation 1 yet`,
        `  Job ${namespace}/c: it has not started`,
      ]);
      expect(error.notReady).toMatchObject([{ name: "b" }, { name: "c" }]);
      expect(await mapNames()).toEqual(["a", "old"]);
    });

    test("until one object fails", async () => {
      const { client } = await setUp();
      const manifest = [deployment("a"), job("b")];
      await client.applyManifest(manifest, plain);
      const failing = failure(client.applyManifest(manifest, { ...plain, wait: true }));
      const conditions = ["FailureTarget", "Failed"].map((type) => ({
        type,
        status: "True",
        reason: "BackoffLimitExceeded",
      }));
      await client
        .resource(Job)
        .status.patch("b", { merge: { status: { startTime: "2026-01-01T00:00:00Z", conditions } } });
      expect(await failing).toBeInstanceOf(RolloutError);
      expect((await failing).message).toBe('Job "b" has failed: Failed=True (BackoffLimitExceeded)');
    });
  });
});
