import "./short-backoffs.js";
import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import {
  connect,
  ExpiredError,
  isForbidden,
  isInitialEventsEnd,
  type ClientSettings,
  type WatchRetry,
} from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { collect, controlTimeouts, failure, freshClient } from "./support.js";

const summary = ({ type, object }: any) => `${type} ${object.metadata.name}`;

describe.runIf(has("cluster"))("watches on the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  /** `direct` writes; `faulty` reads the same namespace through the proxy. */
  async function setUp(settings: ClientSettings = {}) {
    const proxy = await startProxy(cluster.port);
    onTestFinished(() => proxy.stop());
    const { client, namespace } = await freshClient(cluster);
    const behind = await freshClient(cluster, { server: proxy.url, ...settings });
    const direct = client.resource(ConfigMap);
    const add = (name: string, size = 0) => direct.create({ metadata: { name }, data: { text: "x".repeat(size) } });
    return { proxy, direct, add, faulty: behind.client.resource(ConfigMap, { namespace }), ...behind, namespace };
  }

  test("yields existing objects, then changes, and tells where it is", async () => {
    const { direct, add } = await setUp();
    await add("a");
    const watch = direct.watch({ fieldSelector: "metadata.name!=hidden" });
    expect(summary((await watch.next()).value)).toBe("ADDED a");
    expect(watch.resourceVersion).toBeUndefined();
    await add("hidden");
    await direct.patch("a", { merge: { data: { text: "new" } } });
    await direct.delete("a");
    const events = await collect(watch, 2);
    expect(events.map(summary)).toEqual(["MODIFIED a", "DELETED a"]);
    expect(watch.resourceVersion).toBe(events[1].object.metadata.resourceVersion);
  });

  test("loses and repeats nothing when cut, even inside an event", async () => {
    const { proxy, add, faulty } = await setUp();
    const { resourceVersion } = (await faulty.list()).metadata;
    const retries: WatchRetry[] = [];
    const watch = faulty.watch({ resourceVersion, onRetry: (retry) => retries.push(retry) });
    for (const [index, name] of [..."abcd"].entries()) {
      if (index % 2) proxy.cut();
      else proxy.cutAfter(50_000);
      await add(name, 100_000);
      expect(summary((await watch.next()).value)).toBe(`ADDED ${name}`);
    }
    watch.stop();
    expect(retries.length).toBeGreaterThanOrEqual(4);
  });

  test("leaves a quiet watch alone, advances by bookmarks, and notices silence", async () => {
    const skip = controlTimeouts();
    const { proxy, add, faulty, direct } = await setUp();
    const { resourceVersion } = (await faulty.list()).metadata;
    const retries: WatchRetry[] = [];
    let connections = 0;
    const onConnect = () => void connections++;
    const watch = faulty.watch({
      resourceVersion,
      renewSeconds: 4,
      onConnect,
      onRetry: (retry) => retries.push(retry),
    });
    const next = watch.next();
    const bookmarks: unknown[] = [];
    void collect(direct.watch({ resourceVersion, renewSeconds: 4, bookmarks: true }), 1).then(([event]) =>
      bookmarks.push(event),
    );
    // The server sends a bookmark only after changes that the watch does not show.
    while (bookmarks.length === 0 || watch.resourceVersion === resourceVersion || connections < 2) {
      await direct.inNamespace("default").create({ metadata: { generateName: "elsewhere-" } });
      await sleep(200);
    }
    expect(bookmarks).toMatchObject([{ type: "BOOKMARK", object: { kind: "ConfigMap" } }]);
    expect(retries).toEqual([]);

    proxy.stall();
    await add("a");
    skip(6);
    expect(summary((await next).value)).toBe("ADDED a");
    expect(retries[0].error).toMatchObject({ name: "ConnectionError", code: "ETIMEDOUT" });
    watch.stop();
  });

  test.runIf(has("streamingEtcd"))("streams a list, resumes after its end, and expires if cut before", async () => {
    const { proxy, add, faulty } = await setUp();
    for (const name of "ab") await add(name, 200_000);
    const watch = faulty.watch({ sendInitialEvents: true });
    const initial = [(await watch.next()).value, (await watch.next()).value, (await watch.next()).value];
    expect(initial.map(isInitialEventsEnd)).toEqual([false, false, true]);
    proxy.cut();
    await add("c");
    for await (const event of watch) {
      if (event.type === "BOOKMARK") continue;
      expect(summary(event)).toBe("ADDED c");
      break;
    }
    proxy.cutAfter(300_000);
    expect(await failure(collect(faulty.watch({ sendInitialEvents: true })))).toBeInstanceOf(ExpiredError);
  });

  test("a permanent error, or one thrown by onRetry, ends it", async () => {
    const nobody = await connect({ server: cluster.url, token: "nobody-token", tls: { caFile: cluster.caFile } });
    expect(isForbidden(await failure(nobody.resource(ConfigMap).watch({ resourceVersion: "1" }).next()))).toBe(true);
    const { proxy, faulty } = await setUp();
    proxy.refuse();
    const onRetry = ({ attempt }: WatchRetry) => {
      if (attempt === 2) throw new Error("enough");
    };
    await expect(faulty.watch({ resourceVersion: "1", onRetry }).next()).rejects.toThrow("enough");
  });

  test("stop, return, abort and close each end a waiting watch and free its connection", async () => {
    // Over HTTP/1.1 each watch shows as a connection.
    const { proxy, faulty, client } = await setUp({ http2: false });
    const { resourceVersion } = (await faulty.list()).metadata;
    const controller = new AbortController();
    let connections = 0;
    const options = { resourceVersion, onConnect: () => void connections++ };
    const watches = [{}, {}, { signal: controller.signal }, {}].map((more) => faulty.watch({ ...options, ...more }));
    const outcomes = watches.map((watch) => watch.next().catch((error) => error.message));
    await expect.poll(() => connections, patiently).toBe(4);
    watches[0].stop();
    await watches[1].return!();
    controller.abort(new Error("aborted"));
    await expect.poll(proxy.openConnections, patiently).toBe(1);
    await client.close();
    expect(await Promise.all(outcomes)).toEqual([{ done: true }, { done: true }, "aborted", "the client is closed"]);
    await expect.poll(proxy.openConnections, patiently).toBe(0);
  });

  test("a program exits once its watches have ended, even during a backoff", async () => {
    const { add, namespace, proxy } = await setUp();
    await add("a");
    proxy.refuse();
    const script = `
      import { connect } from ${JSON.stringify(resolve("src/client/index.ts"))};
      import { ConfigMap } from ${JSON.stringify(resolve("out/core/v1.ts"))};
      const maps = (await connect({ kubeconfig: ${JSON.stringify(cluster.kubeconfig)} })).resource(ConfigMap, { namespace: "${namespace}" });
      const watch = maps.watch({ onConnect: () => setTimeout(() => watch.stop(), 50) });
      for await (const { type } of watch) console.log(type);
      const failing = (await connect({ server: "${proxy.url}" })).resource(ConfigMap).watch({ resourceVersion: "1", onRetry: () => setTimeout(() => failing.stop()) });
      await failing.next();
      setImmediate(() => console.log(process.getActiveResourcesInfo().filter((name) => name === "Timeout").length));`;
    const file = join(cluster.folder, "program.mts");
    await writeFile(file, script);
    const { stdout } = await promisify(execFile)(process.execPath, ["--import=tsx", file], { timeout: 25_000 });
    expect(stdout).toBe("ADDED\n0\n");
  });
});

describe.runIf(has("cluster"))("watches on a server of their own, with an old etcd", () => {
  let cluster: Cluster;
  beforeAll(async () => void (cluster = await startCluster({ etcd: tools.legacyEtcd() })));
  afterAll(() => cluster?.stop());

  test.runIf(has("legacyEtcd"))("a streaming list fails at once where etcd is too old for it", async () => {
    const maps = (await freshClient(cluster)).client.resource(ConfigMap);
    expect(await failure(collect(maps.watch({ sendInitialEvents: true })))).toMatchObject({
      name: "ApiError",
      code: 500,
    });
  });

  // Both cases need a restart, which takes seconds, so they share one.
  test("a restart expires a watch's version and a continue token, while list starts over and misses no deletion", async () => {
    const { client: writer, namespace } = await freshClient(cluster);
    const direct = writer.resource(ConfigMap);
    const add = (name: string) => direct.create({ metadata: { name } });
    const resourceVersion = (await direct.list()).metadata.resourceVersion;
    for (const name of "abc") await add(name);
    const [first] = await collect(direct.pages({ pageSize: 1 }), 1);
    const { client } = await freshClient(cluster, {
      wrapFetch: (next) => async (url, init) => {
        if (url.includes("continue=")) {
          await direct.delete("a");
          const revision = (await add("d")).metadata.resourceVersion;
          const body = JSON.stringify({ revision, physical: true });
          expect((await fetch(`${cluster.etcdUrl}/v3/kv/compaction`, { method: "POST", body })).status).toBe(200);
          // The server's cache would still have the old pages.
          await cluster.restartApiServer();
        }
        return next(url, init);
      },
    });
    const { items } = await client.resource(ConfigMap, { namespace }).list({ pageSize: 1 });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(["b", "c", "d"]);
    expect(await failure(collect(direct.pages({ continue: first.metadata.continue })))).toBeInstanceOf(ExpiredError);

    const error = await failure(collect(direct.watch({ resourceVersion })));
    expect(error).toBeInstanceOf(ExpiredError);
    expect(error).toMatchObject({ code: 410, reason: "Expired" });
    expect((await collect(direct.watch(), 3)).map(summary)).toEqual(["ADDED b", "ADDED c", "ADDED d"]);
  });
});
