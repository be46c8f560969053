import "./short-backoffs.js";
import { constants, createSecureServer, type SecureServerOptions, type ServerHttp2Stream } from "node:http2";
import { tmpdir } from "node:os";
import { connect, ConnectionError, type ClientSettings } from "kubewire/client";
import { Lease } from "kubewire/coordination/v1";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { collect, controlHeartbeats, failure, freshClient, listen, makeCertificate } from "./support.js";

const newFolder = scratchFolders(tmpdir());
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

describe.runIf(has("cluster"))("connections to the API server", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    // The server says GOAWAY on one request in 200, as it does in clusters that balance their load that way.
    cluster = await startCluster({ etcd: tools.streamingEtcd(), apiServerArgs: ["--goaway-chance=0.005"] });
  });
  afterAll(() => cluster?.stop());

  async function setUp(settings: ClientSettings = {}) {
    const proxy = await startProxy(cluster.port);
    onTestFinished(() => proxy.stop());
    const { client, namespace, requests } = await freshClient(cluster, { server: proxy.url, ...settings });
    return { proxy, client, namespace, requests, maps: client.resource(ConfigMap) };
  }

  test("2,000 requests and 300 informers take at most 64 sockets, and each write happens once", async () => {
    const { proxy, maps } = await setUp();
    const errors: unknown[] = [];
    const informers = times(300, (index) =>
      createInformer(maps, {
        fieldSelector: { "metadata.name": `map-${index}` },
        onError: (error) => errors.push(error),
      }),
    );
    onTestFinished(async () => void (await Promise.all(informers.map((informer) => informer.stop()))));
    await Promise.all([
      ...informers.map((informer) => informer.start()),
      ...times(1000, (index) => maps.create({ metadata: { name: `map-${index}` } })),
      ...times(900, () => maps.getIfExists("absent")),
      ...times(100, () => maps.list({ fieldSelector: "metadata.name=absent" })),
    ]);
    await expect.poll(() => informers.filter(({ size }) => size === 1).length, patiently).toBe(300);
    expect(proxy.mostOpenConnections()).toBeLessThanOrEqual(64);
    expect(errors.filter((error: any) => error.code !== 429)).toEqual([]);
  });

  test("over HTTP/1.1, requests take 32 sockets, and watches take none of those", async () => {
    const { proxy, maps } = await setUp({ http2: false });
    const { resourceVersion } = (await maps.list()).metadata;
    let connected = 0;
    const watches = times(40, () =>
      collect(maps.watch({ resourceVersion, renewSeconds: 300, onConnect: () => void connected++ }), 1),
    );
    await expect.poll(() => connected, patiently).toBe(40);
    await Promise.all(times(500, () => maps.getIfExists("absent")));
    expect(proxy.mostOpenConnections()).toBe(40 + 32);
    await maps.create({ metadata: { name: "a" } });
    expect((await Promise.all(watches)).flat()).toHaveLength(40);
  });

  test("a watch that is not read holds up no other, and loses nothing", async () => {
    const { maps } = await setUp();
    const { resourceVersion } = (await maps.list()).metadata;
    const [slow, quick] = times(2, () => maps.watch({ resourceVersion }));
    const [first, all] = [slow.next(), collect(quick, 16)];
    for (let index = 0; index < 16; index++)
      await maps.create({ metadata: { name: `map-${index}` }, data: { text: "x".repeat(900_000) } });
    const events = await all;
    expect([(await first).value, ...(await collect(slow, 15))]).toEqual(events);
  });

  test("an anonymous client, whose every request ends a connection, is served", async () => {
    const client = await connect({ server: cluster.url, tls: { caFile: cluster.caFile }, retries: 0 });
    onTestFinished(() => client.close());
    expect(new Set(await Promise.all(times(40, () => client.request("/livez"))))).toEqual(new Set(["ok"]));
  });

  test("large bodies go out at once, and one that is too large gets its answer", async () => {
    const { maps, client, namespace } = await setUp();
    const data = { text: "x".repeat(1_000_000) };
    const created = await Promise.all(
      times(16, () => maps.create({ metadata: { generateName: "a" }, data }, { dryRun: true })),
    );
    expect(created.map((map) => map.data!.text.length)).toEqual(times(16, () => 1_000_000));
    const tooLarge = { method: "POST", body: { data: { text: "x".repeat(9_000_000) } } };
    expect((await failure(client.request(`/api/v1/namespaces/${namespace}/configmaps`, tooLarge))).code).toBe(413);
  });
});

describe.runIf(has("openssl"))("HTTP/2 on a loopback server", () => {
  type Step = (stream: ServerHttp2Stream) => void;
  const ok: Step = (stream) => (stream.respond({ ":status": 200 }), stream.end("ok"));
  const hang: Step = () => {};
  const partly: Step = (stream) => (stream.respond({ ":status": 200 }), stream.write("part"));
  const post = { method: "POST", body: {} };

  /** Answers with each step in turn, and then with the last one. */
  async function scripted(steps: Step[], settings: ClientSettings = {}, options: SecureServerOptions = {}) {
    const { cert, key } = makeCertificate(newFolder(), "server");
    const server = createSecureServer({ cert, key, ...options });
    const seen = { streams: 0, pings: 0 };
    server.on("session", (session) => session.on("ping", () => seen.pings++));
    server.on("stream", (stream) =>
      steps[Math.min(++seen.streams, steps.length) - 1](stream.on("error", () => {}).resume()),
    );
    const proxy = await startProxy(await listen(server));
    onTestFinished(() => proxy.stop());
    const client = await connect({ server: proxy.url, tls: { ca: cert }, ...settings });
    onTestFinished(() => client.close());
    return { client, proxy, seen, server };
  }

  test("a Lease's renewal does not wait behind other requests", async () => {
    const { client, seen } = await scripted([...times(200, () => hang), ok]);
    for (const request of times(250, () => client.request("/"))) request.catch(() => {});
    await expect.poll(() => seen.streams).toBe(200);
    expect(await client.request("/apis/coordination.k8s.io/v1/namespaces/a/leases/b")).toBe("ok");
    expect(seen.streams).toBe(201);
  });

  test("every call on one Lease has the lane of Leases, and so does not wait either", async () => {
    const lease = Lease.toJson({ metadata: { name: "b" } });
    const answer: Step = (stream) => (
      stream.respond({ ":status": 200, "content-type": "application/json" }),
      stream.end(lease)
    );
    const { client, seen } = await scripted([...times(200, () => hang), answer]);
    for (const request of times(250, () => client.request("/"))) request.catch(() => {});
    await expect.poll(() => seen.streams, patiently).toBe(200);
    const leases = client.resource(Lease);
    await leases.update("b", () => {});
    await leases.patch("b", { merge: {} });
    await leases.delete("b");
    expect(seen.streams).toBe(204);
  });

  test("connections that end after GOAWAY with many streams open print no warning", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    onTestFinished(() => warn.mockRestore());
    let last: ServerHttp2Stream;
    const { client, proxy, seen } = await scripted([(stream) => partly((last = stream))]);
    for (let round = 1; round <= 3; round++) {
      const logs = times(40, () => client.resource(Pod).logs("a"));
      await Promise.all(logs.map((log) => log.next()));
      last!.session!.goaway(0, last!.id);
      proxy.cut();
      await Promise.all(logs.map((log) => failure(log.next())));
      expect(seen.streams).toBe(40 * round);
    }
    expect(warn.mock.calls).toEqual([]);
  });

  test("a stream that is refused after a GOAWAY that includes it is retried only as often as any other", async () => {
    const refuse: Step = (stream) => (
      stream.session!.goaway(0, stream.id),
      stream.close(constants.NGHTTP2_REFUSED_STREAM)
    );
    const { client, seen } = await scripted([refuse], { retries: 1, timeoutMs: 20_000 });
    expect((await failure(client.request("/", post))).code).toBe("ERR_HTTP2_REFUSED_STREAM");
    expect(seen.streams).toBe(2);
  });

  test("a write is repeated after REFUSED_STREAM, and after a GOAWAY that leaves it out", async () => {
    const leaveOut: Step = (stream) => stream.session!.goaway(constants.NGHTTP2_NO_ERROR, stream.id! - 2);
    const { client, seen, proxy } = await scripted([
      (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM),
      ok,
      leaveOut,
      ok,
    ]);
    expect([await client.request("/", post), await client.request("/", post)]).toEqual(["ok", "ok"]);
    expect([seen.streams, proxy.connections()]).toEqual([4, 2]);
  });

  test.each<[string, Step]>([
    ["a reset", (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR)],
    ["a cancel", (stream) => stream.close(constants.NGHTTP2_CANCEL)],
    ["an end without a reply", (stream) => stream.close()],
    [
      "a GOAWAY that includes it",
      ({ session, id }) => (session!.goaway(0, id), setImmediate(() => session!.destroy())),
    ],
    [
      "a GOAWAY whose code is REFUSED_STREAM",
      ({ session, id }) => session!.goaway(constants.NGHTTP2_REFUSED_STREAM, id),
    ],
  ])("a write is not repeated after %s, and a read is", async (_, step) => {
    const { client, seen } = await scripted([step, step, ok]);
    expect(await failure(client.request("/", post))).toBeInstanceOf(ConnectionError);
    expect([seen.streams, await client.request("/")]).toEqual([1, "ok"]);
  });

  test.each([false, true])("a body that is cut off is an error (after GOAWAY: %s)", async (isLeaving) => {
    const { client, proxy } = await scripted([
      (stream) => (isLeaving && stream.session!.goaway(0, stream.id), partly(stream)),
    ]);
    const log = client.resource(Pod).logs("a");
    expect((await log.next()).value).toBe("part");
    proxy.cut();
    expect(await failure(log.next())).toBeInstanceOf(ConnectionError);
  });

  test("a reply that has arrived whole survives its connection, however late it is read", async () => {
    const size = 3_000_000;
    const { client, proxy } = await scripted([
      (stream) => {
        const { session } = stream;
        stream.respond({ ":status": 200 });
        stream.end("x".repeat(size)).once("close", () => session!.close());
      },
    ]);
    const log = client.resource(Pod).logs("a");
    const first = (await log.next()).value;
    await expect.poll(proxy.openConnections, patiently).toBe(0);
    expect([first, ...(await collect(log))].join("")).toHaveLength(size);
  });

  test("a quiet connection is pinged, also after GOAWAY, and a dead one fails its streams", async () => {
    const pass = controlHeartbeats();
    let open: ServerHttp2Stream;
    const { client, proxy, seen } = await scripted([(stream) => partly((open = stream)), ok]);
    const log = client.resource(Pod).logs("a");
    await log.next();
    for (let round = 0; round < 6; round++) {
      if (round === 3) open!.session!.goaway(0, open!.id);
      const signsOfLife = round < 3 ? () => seen.pings : proxy.bytesSent;
      for (const before = signsOfLife(); signsOfLife() === before;) await pass(5);
      open!.write("more");
      expect((await log.next()).value).toBe("more");
    }
    expect(seen.pings).toBeGreaterThanOrEqual(3);
    proxy.stall();
    await pass(30);
    expect(await failure(log.next())).toMatchObject({ name: "ConnectionError", code: "ETIMEDOUT" });
    expect(await client.request("/")).toBe("ok");
  });

  test("a stream that is left is cancelled, and its connection serves on", async () => {
    const codes: number[] = [];
    const { client, proxy } = await scripted([
      (stream) => partly(stream.on("close", () => codes.push(stream.rstCode))),
      ok,
    ]);
    await collect(client.resource(Pod).logs("a"), 1);
    await expect.poll(() => codes, patiently).toEqual([constants.NGHTTP2_CANCEL]);
    expect([await client.request("/"), proxy.connections()]).toEqual(["ok", 1]);
    await client.close();
    await expect.poll(proxy.openConnections, patiently).toBe(0);
  });

  test("after a time-out, requests avoid the connection until it answers a ping", async () => {
    const { client, proxy } = await scripted([ok]);
    await client.request("/");
    proxy.stall();
    expect((await failure(client.request("/", { timeoutMs: 100 }))).code).toBe("ETIMEDOUT");
    expect([await client.request("/", post), proxy.connections()]).toEqual(["ok", 2]);
  });

  test("streams past the server's limit get further connections, and a request that waits can be aborted", async () => {
    const { client, proxy, seen } = await scripted([hang], {}, { settings: { maxConcurrentStreams: 50 } });
    const [running, waiting] = times(2, () => new AbortController());
    const calls = [...times(200, () => client.request("/", running)), client.request("/", waiting)].map(failure);
    await expect.poll(() => seen.streams, patiently).toBe(200);
    waiting.abort("waiting");
    expect(await calls[200]).toBe("waiting");
    running.abort("running");
    expect(new Set(await Promise.all(calls.slice(0, 200)))).toEqual(new Set(["running"]));
    expect([seen.streams, proxy.connections()]).toEqual([200, 4]);
  });

  test("DISABLE_HTTP2 keeps to HTTP/1.1", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const [value, version] of [
      ["", "2.0"],
      ["1", "1.1"],
    ]) {
      vi.stubEnv("DISABLE_HTTP2", value);
      const { client, server } = await scripted([hang], {}, { allowHTTP1: true });
      server.on("request", (request, reply) => reply.end(request.httpVersion));
      expect(await client.request("/")).toBe(version);
    }
  });
});
