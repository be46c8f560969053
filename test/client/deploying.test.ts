// What a deploy tool or a dashboard needs: waiting, tables, raw requests and loops over kinds.
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { DaemonSet, Deployment, StatefulSet } from "kubewire/apps/v1";
import { connect, isRolledOut, RolloutError, WaitTimeoutError, type Table } from "kubewire/client";
import { ConfigMap, Namespace, Node, Pod, Secret, Service } from "kubewire/core/v1";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { shown } from "./home.js";
import { failure, freshClient, serve } from "./support.js";

const containers = [{ name: "app", image: "none" }];
const workload = {
  selector: { matchLabels: { app: "a" } },
  template: { metadata: { labels: { app: "a" } }, spec: { containers } },
};

describe.runIf(has("cluster"))("on the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  async function setUp(settings = {}) {
    const { client, namespace, requests } = await freshClient(cluster, settings);
    const watching = (count = 1) =>
      expect
        .poll(
          () => requests.filter((each: any) => each.url.searchParams.has("watch") && each.replyType).length,
          patiently,
        )
        .toBeGreaterThanOrEqual(count);
    return { client, namespace, requests, watching, maps: client.resource(ConfigMap) };
  }

  test("waitFor follows an object from before it exists, through a deletion and a lost connection", async () => {
    const proxy = await startProxy(cluster.port);
    onTestFinished(() => proxy.stop());
    const { maps, watching, namespace } = await setUp({ server: proxy.url });
    const direct = (await setUp()).maps.inNamespace(namespace);
    const waiting = maps.waitFor("a", async ({ data }) => data?.state === "ready");
    await watching();
    await direct.create({ metadata: { name: "other" }, data: { state: "ready" } });
    await direct.create({ metadata: { name: "a" } });
    await direct.delete("a");
    proxy.cut();
    await direct.create({ metadata: { name: "a" } });
    const ready = await direct.patch("a", { merge: { data: { state: "ready" } } });
    expect([await waiting, await direct.waitFor("a", () => true)]).toEqual([ready, ready]);
  });

  test("a time-out says what was last seen, and shows no data", async () => {
    const { client, namespace } = await setUp();
    const [pods, secrets] = [client.resource(Pod), client.resource(Secret)];
    await pods.create({ metadata: { name: "a" }, spec: { containers } });
    const state = { waiting: { reason: "ImagePullBackOff", message: "no such image" } };
    const status = {
      conditions: [{ type: "Ready", status: "False", reason: "ContainersNotReady" }],
      containerStatuses: [{ ...containers[0], imageID: "", ready: false, restartCount: 0, state }],
    };
    await pods.status.patch("a", { merge: { status } });
    await secrets.create({ metadata: { name: "a" }, data: { key: "U0VDUkVU" } });
    const never = (handle: any, name: string) => failure(handle.waitFor(name, () => false, { timeoutMs: 2500 }));
    const [pod, secret, absent] = await Promise.all([never(pods, "a"), never(secrets, "a"), never(pods, "b")]);
    expect(pod).toBeInstanceOf(WaitTimeoutError);
    expect(pod.message).toBe(
      `Pod ${namespace}/a did not meet the condition within 2500 ms; last seen: generation 1, phase Pending, ` +
        "Ready=False (ContainersNotReady), container app waiting (ImagePullBackOff: no such image)",
    );
    expect([secret.lastSeen.data, `${shown(Object.entries(secret))}${secret.stack}`.includes("U0VDUkVU")]).toEqual([
      { key: "U0VDUkVU" },
      false,
    ]);
    expect([absent.message.split("; ")[1], absent.lastSeen]).toEqual(["last seen: it does not exist", undefined]);
  });

  test("a wait ends on a refusal, an abort, a closed client and a condition that throws", async () => {
    const { client, maps, watching } = await setUp();
    const nobody = await connect({ server: cluster.url, token: "nobody-token", tls: { caFile: cluster.caFile } });
    expect((await failure(nobody.resource(ConfigMap).waitFor("a", () => true))).code).toBe(403);
    await maps.create({ metadata: { name: "a" } });
    await expect(maps.waitFor("a", isRolledOut)).rejects.toThrow('not ConfigMap "a"');
    await expect(maps.waitFor("a,b/c", () => true)).rejects.toThrow("the name");
    const controller = new AbortController();
    const waits = [controller, {}].map((options) => failure(maps.waitFor("a", () => false, options)));
    await watching(2);
    controller.abort("enough");
    await client.close();
    expect(await Promise.all(waits)).toEqual(["enough", expect.objectContaining({ message: "the client is closed" })]);
  });

  const stuck = [{ type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded", message: "too slow" }];
  const three = { observedGeneration: 1, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
  const nodes = { observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
  const revisions = { currentRevision: "a", updateRevision: "b" };
  test.each<[any, object, object, boolean | "fails"]>([
    [Deployment, { replicas: 3 }, three, true],
    [Deployment, { replicas: 0 }, {}, false],
    [Deployment, { replicas: 3 }, { ...three, replicas: 4 }, false],
    [Deployment, { replicas: 4 }, three, false],
    [Deployment, { replicas: 3 }, { ...three, availableReplicas: 2 }, false],
    [Deployment, { replicas: 3 }, { ...three, conditions: stuck }, "fails"],
    [Deployment, { replicas: 3 }, { conditions: stuck }, false],
    [StatefulSet, { replicas: 3 }, { ...three, ...revisions }, true],
    [StatefulSet, { replicas: 3 }, { ...three, readyReplicas: 2, availableReplicas: 2 }, false],
    [StatefulSet, { replicas: 3 }, { ...three, updatedReplicas: 1 }, false],
    [
      StatefulSet,
      { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
      { ...three, updatedReplicas: 1 },
      true,
    ],
    [StatefulSet, { replicas: 3, updateStrategy: { type: "RollingUpdate" } }, { ...three, ...revisions }, false],
    [StatefulSet, { updateStrategy: { type: "OnDelete" } }, three, "fails"],
    [DaemonSet, {}, nodes, true],
    [DaemonSet, {}, {}, false],
    [DaemonSet, {}, { ...nodes, updatedNumberScheduled: 1 }, false],
    [DaemonSet, {}, { ...nodes, numberAvailable: 1 }, false],
  ])("isRolledOut agrees with kubectl rollout status: %#", async (kind, spec, status, expected) => {
    const { client, namespace } = await setUp();
    const handle: any = client.resource(kind);
    await handle.create({ metadata: { name: "a" }, spec: { ...workload, ...spec } });
    const object = await handle.status.patch("a", { merge: { status } });
    const theirs = await cluster
      .kubectl("rollout", "status", `${kind.plural}/a`, "--watch=false", "-n", namespace)
      .then(
        (output) => !/^waiting/i.test(output),
        () => "fails",
      );
    const ours = await Promise.resolve(object)
      .then(isRolledOut)
      .catch((error) => error instanceof RolloutError && "fails");
    expect([ours, theirs]).toEqual([expected, expected]);
  });

  test("a rollout's wait ends when it is done, or when its deadline has passed", async () => {
    const { client, watching } = await setUp();
    const deployments = client.resource(Deployment);
    for (const name of "ab") await deployments.create({ metadata: { name }, spec: { ...workload, replicas: 3 } });
    const [good, bad] = [deployments.waitFor("a", isRolledOut), failure(deployments.waitFor("b", isRolledOut))];
    await watching(2);
    await deployments.status.patch("a", { merge: { status: three } });
    await deployments.status.patch("b", { merge: { status: { observedGeneration: 1, conditions: stuck } } });
    expect((await good).status).toMatchObject(three);
    expect((await bad).message).toBe('Deployment "b" exceeded its progress deadline: too slow');
  });

  test("delete waits for finalizers, and not for a new object of the same name", async () => {
    let beforeList = async () => {};
    const { maps, watching } = await setUp();
    const held = { metadata: { name: "a", finalizers: ["example.com/hold"] } };
    const release = () => maps.patch("a", { merge: { metadata: { finalizers: null } } });
    await maps.create(held);
    await maps.delete("a", { wait: true, dryRun: true });
    const deleting = maps.delete("a", { wait: true }).then(() => maps.getIfExists("a"));
    await watching();
    await expect(maps.delete("a", { wait: true, timeoutMs: 2000 })).rejects.toThrow(
      /did not go away.*example.com\/hold/,
    );
    await release();
    expect(await deleting).toBeUndefined();

    await maps.create(held);
    const late = await setUp({
      wrapFetch: (next: any) => async (url: string, init: any) => (
        init.method === "GET" && (await beforeList()),
        next(url, init)
      ),
    });
    beforeList = async () => void (await release(), await maps.create({ metadata: { name: "a" } }));
    await late.maps.inNamespace(maps.namespace!).delete("a", { wait: true });
    expect(await maps.delete("a", { wait: true })).toMatchObject({ kind: "Status", status: "Success" });
  });

  test("a loop over a manifest needs no branch on scope, and table gives kubectl's columns for each kind", async () => {
    const { client, namespace } = await setUp();
    const version = {
      name: "v1",
      served: true,
      storage: true,
      additionalPrinterColumns: [{ name: "Size", type: "integer", jsonPath: ".size" }],
    };
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const labels = { shown: namespace };
    const manifest = [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: `${namespace}-shop`, labels } },
      {
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: "boxes.deploying.example.com", labels },
        spec: {
          group: "deploying.example.com",
          scope: "Namespaced",
          names: { plural: "boxes", kind: "Box" },
          versions: [{ ...version, schema }],
        },
      },
      ...[1, 2, 3].map((size) => ({
        apiVersion: "deploying.example.com/v1",
        kind: "Box",
        metadata: { name: `box-${size}`, labels },
        size,
      })),
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "a", labels }, spec: workload },
    ];
    await client.applyManifest(manifest, { fieldManager: "test" });
    const linesOf = ({ columnDefinitions, rows }: Table) =>
      [columnDefinitions.map(({ name }) => name.toUpperCase()), ...rows.map(({ cells }) => cells.map(String))].map(
        (cells) => cells.filter((_, index) => columnDefinitions[index].priority === 0),
      );
    const withoutAges = (lines: string[][]) => lines.map((cells) => cells.map((cell) => cell.replace(/^\d+s$/, "age")));
    for (const object of manifest) {
      const handle = client.resource(await client.resolve(object), { namespace });
      const table = await handle.table({ labelSelector: labels, pageSize: 2 });
      const name = `${handle.kind.plural}.${handle.kind.group}`;
      const theirs = (await cluster.kubectl("get", name, "-l", `shown=${namespace}`, "-n", namespace))
        .trim()
        .split("\n");
      expect(withoutAges(linesOf(table))).toEqual(withoutAges(theirs.map((line) => line.split(/ {2,}/))));
      expect(table.rows.map((row) => row.object.metadata)).toContainEqual(
        (await handle.get(object.metadata.name)).metadata,
      );
    }
    const none = await client.resource(Pod, { allNamespaces: true }).table({ labelSelector: "absent" });
    expect([none.rows, none.columnDefinitions[1].name]).toEqual([[], "Ready"]);
  });

  test("request takes any method, headers and body", async () => {
    const { client, namespace } = await setUp();
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    const yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {text: żółw}";
    const headers = { "Content-Type": "application/apply-patch+yaml", "User-Agent": "mine" };
    expect(
      await client.request(`${path}/a`, { method: "patch", query: { fieldManager: "me" }, headers, body: yaml }),
    ).toMatchObject({
      data: { text: "żółw" },
    });
    const protobuf = "application/vnd.kubernetes.protobuf";
    const bytes = await client.request(path, {
      method: "POST",
      body: ConfigMap.toProtobuf({ metadata: { name: "b" }, data: { a: "b" } }),
      contentType: protobuf,
      headers: { accept: protobuf, "user-agent": "mine" },
      as: "bytes",
    });
    expect(ConfigMap.fromProtobuf(bytes).metadata).toMatchObject({ name: "b", managedFields: [{ manager: "mine" }] });
    expect(await client.request("/livez", { method: "HEAD" })).toBe("");
    await expect(client.request(path, { headers: { "impersonate-user": "józef" } })).rejects.toThrow(
      'User "józef" cannot',
    );
  });

  test("proxy is refused for pods, services and nodes as kubectl get --raw is", async () => {
    const { client, namespace } = await setUp({ retries: 0 });
    await client.resource(Pod).create({ metadata: { name: "a" }, spec: { containers } });
    await client.resource(Service).create({ metadata: { name: "a" }, spec: { ports: [{ name: "web", port: 80 }] } });
    const root = `/api/v1/namespaces/${namespace}`;
    for (const [call, path] of [
      [() => client.resource(Pod).proxy("a", "/x", { port: 80 }), `${root}/pods/a:80/proxy/x`],
      [
        () => client.resource(Service).proxy("a", "/x", { port: "web", scheme: "https" }),
        `${root}/services/https:a:web/proxy/x`,
      ],
      [() => client.resource(Service).proxy("a", "/x", { port: 81 }), `${root}/services/a:81/proxy/x`],
      [() => client.resource(Node).proxy("absent", "/x"), "/api/v1/nodes/absent/proxy/x"],
    ] as const) {
      const [ours, theirs] = [await failure(call()), await failure(cluster.kubectl("get", "--raw", path))];
      expect(theirs.stderr).toBe(`Error from server (${ours.reason}): ${ours.status.message}\n`);
    }
  });
});

describe("on a loopback server", () => {
  test("proxy gives the reply whatever its status, once, and keeps the path below the proxy", async () => {
    let asked = 0;
    const server = await serve(async (request, reply) => {
      const { method, url, headers } = request;
      const echo = [method, url, headers["content-type"], headers["x-mine"], await text(request)];
      const own = { "content-encoding": "gzip", "content-type": "application/json", "set-cookie": ["a", "b"] };
      asked++;
      reply.writeHead(Number(/code=(\d+)/.exec(url!)?.[1] ?? 200), own).end(gzipSync(JSON.stringify(echo)));
    });
    const pods = (await connect({ server })).resource(Pod);
    const options = { port: 80, method: "PUT", headers: { "x-mine": "a" }, query: { b: ["1", "&"] }, body: "żółw" };
    const reply = await pods.proxy("a", "/x y/.\t./..\\#?a=1", options);
    expect([reply.headers.getSetCookie(), reply.headers.get("content-encoding")]).toEqual([["a", "b"], null]);
    const url = "/api/v1/namespaces/default/pods/a%3A80/proxy/x%20y/.%09./..%5C%23?a=1&b=1&b=%26";
    expect(await reply.json()).toEqual(["PUT", url, "text/plain; charset=utf-8", "a", "żółw"]);
    for (const code of [204, 302, 401, 404, 503])
      expect((await pods.proxy("a", "/", { query: { code } })).status).toBe(code);
    expect(await (await pods.proxy("a", "/", { method: "HEAD" })).text()).toBe("");

    for (const path of ["x", "/..", "/a/../../b", "/%2E%2e/a", "/a%2f..%2fb"])
      await expect(pods.proxy("a", path)).rejects.toThrow("the path");
    await expect(pods.proxy("a:81", "/")).rejects.toThrow("the name");
    await expect(pods.proxy("a", "/", { port: "80/../b" })).rejects.toThrow("the port");
    expect(asked).toBe(7);
  });

  test("a method or a header that is no such thing is refused, and not quoted", async () => {
    const client = await connect({ server: "http://127.0.0.1:1", impersonate: { user: "a" } });
    for (const options of [
      { method: "GET /" },
      { method: "CONNECT" },
      { headers: { a: "SECRET\r\nb: c" } },
      { headers: { "a: SECRET": "b" } },
      { headers: { Authorization: "Bearer SECRET" } },
      { headers: { host: "other" } },
      { headers: { "Impersonate-Group": "system:masters" } },
    ]) {
      const error = await failure(client.request("/", options));
      expect([error.name, shown(error).includes("SECRET")]).toEqual([
        expect.stringMatching(/^(Kubewire|Config)Error/),
        false,
      ]);
    }
  });

  test("table has plain columns where the server has only lists", async () => {
    const metadata = { name: "a", creationTimestamp: "2026-01-01T00:00:00Z" };
    const list = JSON.stringify({ kind: "NamespaceList", metadata: {}, items: [{ metadata }] });
    const client = await connect({
      server: await serve((_, reply) => reply.setHeader("content-type", "application/json").end(list)),
    });
    expect(await client.resource(Namespace).table()).toMatchObject({
      columnDefinitions: [{ name: "Name" }, { name: "Created At" }],
      rows: [{ cells: Object.values(metadata), object: { metadata } }],
    });
  });
});
