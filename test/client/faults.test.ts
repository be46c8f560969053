// What a healthy API server cannot be made to do, played by a loopback server.
import "./short-backoffs.js";
import type { ServerResponse } from "node:http";
import { createServer } from "node:net";
import { inspect } from "node:util";
import { connect, ExpiredError, type ClientSettings, type WatchRetry } from "kubewire/client";
import { ConfigMap, Namespace, Pod } from "kubewire/core/v1";
import { NodeMetrics, PodMetrics } from "kubewire/metrics/v1beta1";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { collect, failure, listen, serve } from "./support.js";

type Step = (reply: ServerResponse) => void;

const object = (version: number) => ({
  apiVersion: "v1" as const,
  kind: "ConfigMap" as const,
  metadata: { name: "a", resourceVersion: `${version}` },
  data: { text: "żółw 🐢" },
});
const answer =
  (code: number, body: unknown, headers = {}): Step =>
  (reply) =>
    reply
      .writeHead(code, { "content-type": "application/json", ...headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));
const refusal = (code: number, headers = {}) => answer(code, { kind: "Status", status: "Failure", code }, headers);
const added = (version: number) => `${JSON.stringify({ type: "ADDED", object: object(version) })}\n`;
const drop: Step = (reply) => reply.destroy();
const hang: Step = () => {};

/** Answers with each step in turn, and then with the last one. */
async function scripted(steps: Step[], settings: ClientSettings = {}) {
  const asked: URL[] = [];
  const server = await serve((request, reply) => {
    asked.push(new URL(request.url!, server));
    steps[Math.min(asked.length, steps.length) - 1](reply);
  });
  const client = await connect({ server, token: "SECRET", ...settings });
  onTestFinished(() => client.close());
  return { client, asked, maps: client.resource(ConfigMap) };
}

describe.each<[string, ClientSettings]>([
  ["Node's transport", {}],
  ["fetch", { fetch }],
])("over %s", (_, settings) => {
  test("a reply is decoded by its Content-Type", async () => {
    const text = { "content-type": "text/plain" };
    const { maps } = await scripted(
      [
        answer(200, object(1)),
        answer(200, "<html>", { "content-type": "text/html" }),
        answer(403, "no entry for Bearer SECRET\n", text),
      ],
      settings,
    );
    expect(await maps.get("a")).toEqual(object(1));
    await expect(maps.get("a")).rejects.toThrow('Content-Type is "text/html"');
    const error = await failure(maps.get("a"));
    expect(error.status).toMatchObject({ code: 403, message: "no entry for Bearer [redacted]" });
    expect(inspect(error)).not.toContain("SECRET");
  });

  test("a redirect is not followed", async () => {
    const elsewhere = vi.fn(answer(200, object(1)));
    const location = await serve((_, reply) => elsewhere(reply));
    const { maps } = await scripted([answer(307, "", { location })], settings);
    await expect(maps.get("a")).rejects.toThrow(/redirect/);
    expect(elsewhere).not.toHaveBeenCalled();
  });

  test("a read is repeated after a drop, even inside the body, and a write is not", async () => {
    const half: Step = (reply) => reply.writeHead(200, { "content-length": 100 }).write("{", () => reply.destroy());
    const { maps, asked } = await scripted([drop, half, answer(200, object(1)), drop], settings);
    expect(await maps.get("a")).toEqual(object(1));
    expect(await failure(maps.create(object(1)))).toMatchObject({ name: "ConnectionError" });
    expect(asked).toHaveLength(4);
  });

  test("a time-out covers the body, and an abort throws its reason", async () => {
    const { maps } = await scripted([(reply) => reply.writeHead(200).write("{"), hang], settings);
    expect(await failure(maps.get("a", { timeoutMs: 300 }))).toMatchObject({
      name: "ConnectionError",
      code: "ETIMEDOUT",
    });
    expect(await failure(maps.get("a", { signal: AbortSignal.timeout(50) }))).toMatchObject({ name: "TimeoutError" });
    expect(await failure(maps.get("a", { signal: AbortSignal.abort("early") }))).toBe("early");
  });

  test("a watch waits as 429 asks, drops a cut-off event, and resumes from the last version", async () => {
    const bookmark = '{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"5"}}}\n';
    const steps = [
      answer(200, added(2) + bookmark + added(6).slice(0, 40)),
      refusal(429, { "retry-after": 1 }),
      answer(200, added(6)),
    ];
    const { maps, asked } = await scripted(steps, settings);
    const retries: WatchRetry[] = [];
    const events = await collect(maps.watch({ resourceVersion: "1", onRetry: (retry) => retries.push(retry) }), 2);
    expect(events.map((event) => event.object)).toEqual([object(2), object(6)]);
    expect(asked.map((url) => url.searchParams.get("resourceVersion"))).toEqual(["1", "5", "5"]);
    expect(retries).toMatchObject([{ attempt: 1, delayMs: 1000, error: { code: 429 } }]);
  });
});

test("a write is repeated only when throttled, and never past the limits", async () => {
  const now = { "retry-after": 0 };
  const tries = async (step: Step, call: (maps: any) => Promise<unknown>) => {
    const { maps, asked } = await scripted([step], { retries: 2 });
    await failure(call(maps));
    return asked.length;
  };
  const create = (maps: any) => maps.create(object(1));
  const get = (maps: any) => maps.get("a");
  expect(await tries(refusal(429, now), create)).toBe(3);
  expect(await tries(refusal(429), create)).toBe(1);
  expect(await tries(refusal(503, now), create)).toBe(3);
  expect(await tries(refusal(503), create)).toBe(1);
  expect(await tries(refusal(504, now), create)).toBe(1);
  expect(await tries(refusal(503), get)).toBe(3);
  expect(await tries(refusal(500), get)).toBe(1);
  expect(await tries(refusal(401), get)).toBe(1);
  expect(await tries(refusal(429, { "retry-after": 3600 }), get)).toBe(1);
  expect(await tries(refusal(429, { "retry-after": new Date(Date.now() + 3_600_000).toUTCString() }), get)).toBe(1);
});

test("a time-out also covers a TLS handshake that never ends, and leaves no socket", async () => {
  let isClosed = false;
  const port = await listen(createServer((socket) => socket.resume().on("close", () => (isClosed = true))));
  const client = await connect({ server: `https://127.0.0.1:${port}`, timeoutMs: 200 });
  await expect(client.request("/version")).rejects.toThrow("no reply within 200 ms");
  await expect.poll(() => isClosed, { timeout: 5000 }).toBe(true);
});

test("a watch that is closed at once, again and again, backs off and then expires", async () => {
  const { maps } = await scripted([answer(200, "")]);
  const delays: number[] = [];
  const watch = maps.watch({ resourceVersion: "1", onRetry: ({ delayMs }) => delays.push(delayMs) });
  expect(await failure(watch.next())).toBeInstanceOf(ExpiredError);
  expect(delays).toHaveLength(4);
  expect(delays).toEqual([...new Set(delays)].toSorted((a, b) => a - b));
});

test("410 as a status ends a watch as 410 in an event does", async () => {
  const { maps } = await scripted([refusal(410)]);
  expect(await failure(maps.watch({ resourceVersion: "1" }).next())).toBeInstanceOf(ExpiredError);
});

test.each(["json", "protobuf"])("a %s watch that arrives byte by byte gives the same events", async (encoding) => {
  const field = (tag: number, bytes: Uint8Array) => Buffer.concat([Buffer.of(tag, bytes.length), bytes]);
  const frame = (version: number) => {
    const event = Buffer.concat([
      field(10, Buffer.from("ADDED")),
      field(18, field(10, ConfigMap.toProtobuf(object(version)))),
    ]);
    return Buffer.concat([Buffer.of(0, 0, 0, event.length), event]);
  };
  const bytes = Buffer.concat(
    [2, 3].map((version) => (encoding === "json" ? Buffer.from(added(version)) : frame(version))),
  );
  const headers = {
    "content-type": encoding === "json" ? "application/json" : "application/vnd.kubernetes.protobuf;stream=watch",
  };
  const body = (ReadableStream as any).from(Array.from(bytes, (byte) => Uint8Array.of(byte)));
  const { maps } = await scripted([], { fetch: async () => new Response(body, { headers }) });
  const events = await collect(maps.watch({ resourceVersion: "1" }), 2);
  expect(events.map((event) => event.object)).toEqual([object(2), object(3)]);
});

test("bad input is refused before any request", async () => {
  const { client, maps, asked } = await scripted([refusal(400)]);
  const pods = client.resource(Pod);
  for (const name of ["", ".", "..", "a/b", "a%2Fb", "\ud800", undefined, 1] as string[]) {
    const metadata = { name };
    const calls = [
      pods.get(name),
      pods.getIfExists(name),
      pods.delete(name),
      pods.replace({ metadata }),
      pods.apply({ metadata }, { fieldManager: "me" }),
      pods.patch(name, { merge: {} }),
      pods.status.get(name),
      pods.evict(name),
      pods.logs(name).next(),
    ];
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow(/name/)));
    expect(() => pods.inNamespace(name)).toThrow(/the namespace/);
  }
  await expect(maps.create({ metadata: { name: "a", namespace: ".." } })).rejects.toThrow(/the namespace/);
  const namespaces = client.resource(Namespace as any, { namespace: "a" }) as any;
  await expect(namespaces.deleteCollection({ all: true })).rejects.toThrow(/cluster-scoped/);
  for (const labelSelector of [undefined, "", " ", {}, { matchLabels: {} }]) {
    await expect(maps.deleteCollection({ labelSelector })).rejects.toThrow(/all: true/);
  }
  for (const labelSelector of [{ app: "a,b!=c" }, { "a,b": "c" }, { app: undefined }, null] as any[]) {
    await expect(maps.list({ labelSelector })).rejects.toThrow(/selector/);
  }
  await expect(maps.patch("a", { json: {} } as any)).rejects.toThrow(/array/);
  await expect(maps.patch("a", { data: {} } as any)).rejects.toThrow(/exactly one/);
  await expect(maps.create({ data: { a: 1 } } as any)).rejects.toThrow(/data.a/);
  await expect(maps.list({ pageSize: 0 })).rejects.toThrow(/pageSize/);
  await expect(client.applyManifest("---\n", { fieldManager: "me" })).rejects.toThrow(/nothing to apply/);
  await expect(client.request("version")).rejects.toThrow(/must start/);
  expect(asked).toEqual([]);
});

test("by default each warning is printed once", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { maps } = await scripted([answer(200, object(1), { warning: ['299 - "a, \\"b\\""', '299 - "c"'] })]);
  await maps.get("a");
  await maps.get("a");
  expect(warn.mock.calls).toEqual([['Kubernetes warning: a, "b"'], ["Kubernetes warning: c"]]);
});

test("a gateway's JSON is not taken for an object or a list", async () => {
  const { maps } = await scripted([answer(200, { message: "maintenance" })]);
  for (const call of [
    maps.get("a"),
    maps.list(),
    maps.create(object(1)),
    maps.delete("a"),
    maps.metadataOnly().get("a"),
  ].map(failure)) {
    expect(await call).toMatchObject({ name: "DecodeError" });
  }
});

test("deleteCollection may be answered by a Status", async () => {
  const { maps } = await scripted([answer(200, { kind: "Status", apiVersion: "v1", status: "Success" })]);
  expect(await maps.deleteCollection({ all: true })).toEqual([]);
});

test("a JSON list too long for a string is refused at the stated limit", async () => {
  const chunk = new Uint8Array(2 ** 24);
  const body = (ReadableStream as any).from(Array.from({ length: 34 }, () => chunk));
  const { maps } = await scripted([], {
    fetch: async () => ({ status: 200, headers: new Headers({ "content-type": "application/json" }), body }),
  });
  expect(await failure(maps.list())).toMatchObject({
    name: "DecodeError",
    message: expect.stringContaining("500 MiB"),
  });
});

test.each(["json", "protobuf"])(
  "metadataOnly works where the server answers with whole objects in %s",
  async (encoding) => {
    const send =
      (kind: any, value: object): Step =>
      (reply) =>
        encoding === "json"
          ? answer(200, kind.toJson(value))(reply)
          : reply.writeHead(200, { "content-type": "application/vnd.kubernetes.protobuf" }).end(kind.toProtobuf(value));
    const { metadata, data } = object(1);
    const list = { metadata: { resourceVersion: "1" }, items: [{ metadata, data }] };
    const { maps } = await scripted([send(ConfigMap, object(1)), send(ConfigMap.list, list), answer(200, added(1))]);
    const partial = maps.metadataOnly();
    const found = [
      await partial.get("a"),
      (await partial.list()).items[0],
      (await collect(partial.watch({ resourceVersion: "9" }), 1))[0].object,
    ];
    expect(found).toEqual(
      [1, 2, 3].map(() => ({ apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata })),
    );
  },
);

describe("discovery", () => {
  const resource = (name: string, kind: string, verbs: string[]) => ({
    resource: name,
    singularResource: kind.toLowerCase(),
    responseKind: { kind },
    scope: "Namespaced",
    verbs,
  });
  const group = (name: string, resources: object[], freshness = "Current") => ({
    metadata: { name },
    versions: [{ version: "v1", resources, freshness }],
  });
  const items = [
    group("template.openshift.io", [
      resource("processedtemplates", "Template", ["create"]),
      resource("templates", "Template", ["create", "get", "patch"]),
    ]),
    group("networking.k8s.io", [resource("ingresses", "Ingress", ["get"])]),
    group("metrics.k8s.io", [], "Stale"),
  ];
  const discovering = async () => {
    const server = await serve(({ url }, reply) =>
      answer(200, { kind: "APIGroupDiscoveryList", items: url === "/apis" ? items : [] })(reply),
    );
    return connect({ server });
  };

  test.each([
    ["template", "templates"],
    [{ apiVersion: "template.openshift.io/v1", kind: "Template" }, "templates"],
    ["processedtemplates", "processedtemplates"],
    ["ingress.networking", "ingresses"],
  ])("resolves %j", async (name, plural) => expect((await (await discovering()).resolve(name)).plural).toBe(plural));

  test("a subresource that a kind lacks is our own error", async () => {
    const client = await discovering();
    const templates = client.resource(await client.resolve("templates"));
    await expect(templates.status.get("a")).rejects.toThrow('Template has no subresource "status"');
    await expect(templates.scale.patch("a", { merge: {} })).rejects.toThrow('Template has no subresource "scale"');
  });

  test("says that a stale API is down", async () => {
    const client = await discovering();
    for (const name of ["pods.metrics.k8s.io", { apiVersion: "metrics.k8s.io/v1", kind: "PodMetrics" }]) {
      expect(await failure(client.resolve(name))).toMatchObject({
        code: 503,
        message: expect.stringContaining("metrics.k8s.io/v1 is down"),
      });
    }
    await expect(client.resolve("pods.example.com")).rejects.toThrow("the server has no resource");
  });
});

test("metrics are read from their own API", async () => {
  const usage = {
    metadata: { name: "a" },
    timestamp: null,
    window: "15s",
    containers: [{ name: "a", usage: { cpu: "1m" } }],
  };
  const headers = { "content-type": "application/vnd.kubernetes.protobuf" };
  const { client, asked } = await scripted([
    (reply) => reply.writeHead(200, headers).end(PodMetrics.list.toProtobuf({ items: [usage] })),
    answer(200, { kind: "NodeMetrics", metadata: { name: "a" } }),
  ]);
  expect((await client.resource(PodMetrics).list()).items).toMatchObject([usage]);
  await client.resource(NodeMetrics).get("a");
  expect(asked.map(({ pathname }) => pathname)).toEqual([
    "/apis/metrics.k8s.io/v1beta1/namespaces/default/pods",
    "/apis/metrics.k8s.io/v1beta1/nodes/a",
  ]);
});
