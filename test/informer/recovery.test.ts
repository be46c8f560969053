// An informer is right, or says that it is not.
import "../support/short-backoff.js";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, ExpiredError } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { tools } from "../../scripts/tools.js";
import { collect, failure, freshClient, serve } from "../client/support.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { informerOn, namesOf, purposeOf, setUp, statusReply } from "./support.js";

describe.runIf(has("streamingEtcd"))("on the API server", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ etcd: tools.streamingEtcd() });
  });
  afterAll(() => cluster?.stop());

  test("a balancer's idle limit causes no error and no relist", async () => {
    const proxy = await startProxy(cluster.port, 2500);
    onTestFinished(() => proxy.stop());
    const { client, requests } = await freshClient(cluster, { server: proxy.url });
    const { informer, errors, events } = informerOn(client.resource(ConfigMap));
    await informer.start();
    const renewals = () => requests.filter(({ url }) => purposeOf(url.searchParams) === "watch");
    await expect.poll(() => renewals().length, patiently).toBeGreaterThan(3);
    await client.resource(ConfigMap).create({ metadata: { name: "a" } });
    await expect.poll(() => events, patiently).toEqual(["add a"]);
    expect(errors).toEqual([]);
    expect(requests.filter(({ url }) => url.searchParams.has("sendInitialEvents"))).toHaveLength(1);
    expect(renewals()[0].url.searchParams.get("timeoutSeconds")).toBe("1");
  });

  test("by default no connection is silent for 30 seconds", async () => {
    const { faulty, queries } = await setUp(cluster);
    await informerOn(faulty, { streaming: false }).informer.start();
    expect(Number(queries.at(-1)!.get("timeoutSeconds"))).toBeLessThanOrEqual(25);
  });

  test("a token function that throws for a moment is asked again", async () => {
    const { proxy, namespace, add } = await setUp(cluster);
    const answers = [
      "token-revoked",
      new Error("busy"),
      cluster.token,
      new Error("busy"),
      new Error("busy"),
      cluster.token,
    ];
    const token = () => {
      const answer = answers.shift() ?? cluster.token;
      if (answer instanceof Error) throw answer;
      return answer;
    };
    let isRefusing = false;
    const client = await connect({
      server: proxy.url,
      token,
      tls: { caFile: cluster.caFile },
      wrapFetch: (next) => async (url, init) =>
        isRefusing && !(isRefusing = false) ? statusReply(401) : next(url, init),
    });
    onTestFinished(() => client.close());
    const { informer, events } = informerOn(client.resource(ConfigMap, { namespace }), { graceMs: 1 });
    await informer.start();
    isRefusing = true;
    proxy.cut();
    await add("a");
    await expect.poll(() => events, patiently).toEqual(["add a"]);
    expect(answers).toEqual([]);
  });

  test("a signal that aborts before the start ends it", async () => {
    const { direct } = await setUp(cluster);
    const controller = new AbortController();
    const informers = [controller.signal, AbortSignal.abort("stop")].map((signal) =>
      createInformer(direct, { signal }),
    );
    controller.abort("stop");
    for (const informer of informers) {
      await informer.done;
      expect(await failure(informer.start())).toBe("stop");
    }
  });

  test("it starts although a proxy holds the watch's headers back", async () => {
    const { add, faulty, tamper } = await setUp(cluster);
    await add("a");
    let release = () => {};
    tamper.reply = (query) => (query.has("watch") ? new Promise((resolve) => (release = resolve)) : undefined);
    const { informer } = informerOn(faulty, { streaming: false });
    await informer.start();
    expect(namesOf(informer.list())).toEqual(["a"]);
    release();
  });

  test.each(["json", undefined] as const)(
    "a list that is cut short but ends cleanly is repeated (%s)",
    async (encoding) => {
      let lists = 0;
      const { client } = await freshClient(cluster, {
        encoding,
        wrapFetch: (next) => async (url, init) => {
          const reply = await next(url, init);
          if (init.method !== "GET" || ++lists > 1) return reply;
          const whole = Buffer.concat(await collect(reply.body as any));
          return { ...reply, body: new Blob([whole.subarray(0, whole.length >> 1)]).stream() };
        },
      });
      await client.resource(ConfigMap).create({ metadata: { name: "a" } });
      expect(namesOf((await client.resource(ConfigMap).list()).items)).toEqual(["a"]);
      expect(lists).toBe(2);
    },
  );

  test("after etcd is restored, an informer lists again and a watch expires", async () => {
    const { direct, add } = await setUp(cluster);
    await add("kept");
    await add("deleted");
    const restore = await cluster.backUp();
    const { informer, faults } = informerOn(direct);
    await informer.start();
    const watching = failure(collect(direct.watch()));
    await direct.delete("deleted");
    // More changes than a starting server makes, so that it does not catch up by itself.
    for (let count = 0; count < 200; count++) await add(`lost-${count}`);
    await expect.poll(() => informer.size, patiently).toBe(201);
    await restore();
    await expect.poll(() => namesOf(informer.list()), patiently).toEqual(["deleted", "kept"]);
    expect(faults).toEqual([]);
    expect(await watching).toBeInstanceOf(ExpiredError);
  });
});

test("an API without versions or streaming is listed and watched", async () => {
  const item = (name: string) => ({ metadata: { name, namespace: "default" } });
  const asked: string[] = [];
  const end = vi.fn();
  const server = await serve(async ({ url }, reply) => {
    const purpose = purposeOf(new URL(url!, "http://localhost").searchParams);
    asked.push(purpose);
    reply.writeHead(purpose === "stream" ? 400 : 200, { "content-type": "application/json" });
    if (purpose !== "watch")
      return reply.end(JSON.stringify({ kind: "ConfigMapList", metadata: {}, items: [item("a")] }));
    if (asked.length === 2) reply.write(`${JSON.stringify({ type: "ADDED", object: item("b") })}\n`);
    end.mockImplementation(() => reply.end());
    await sleep(0);
  });
  const client = await connect({ server });
  onTestFinished(() => client.close());
  const { informer, events, errors } = informerOn(client.resource(ConfigMap), { streaming: false });
  await informer.start();
  await expect.poll(() => events, patiently).toEqual(["add a", "add b"]);
  expect(asked).toEqual(["page", "watch"]);
  end();
  await expect.poll(() => namesOf(informer.list()), patiently).toEqual(["a"]);
  expect(errors).toEqual([]);
});
