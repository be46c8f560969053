import "../support/short-backoff.js";
import { connect } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serve } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { byKey, errorEvent, informerOn, purposeOf, setUp, statusReply } from "./support.js";

describe.runIf(has("streamingEtcd"))("an informer that reads JSON", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  /** The ConfigMaps a, b and c, which are too large for one batch. */
  async function setUpThree() {
    const all = await setUp(cluster, "json");
    for (const name of "abc") await all.add(name, {}, "x".repeat(200_000));
    return all;
  }

  test("makes one consistent list, and watches from its version", async () => {
    const { direct, add, faulty, queries } = await setUpThree();
    const { informer, events } = informerOn(faulty);
    await informer.start();
    expect(byKey(informer.list())).toEqual(byKey((await direct.list()).items));
    await add("d");
    await expect.poll(() => events, patiently).toEqual(["add a", "add b", "add c", "add d"]);
    expect(queries.map(purposeOf)).toEqual(["bulk", "watch"]);
    expect(queries[0].has("resourceVersion")).toBe(false);
  });

  test.each([{ streaming: true }, { pageSize: 2 }])("makes no bulk list with %o", async (options) => {
    const { faulty, queries } = await setUp(cluster, "json");
    await informerOn(faulty, options).informer.start();
    expect(queries.map(purposeOf)).toEqual(["stream"]);
  });

  test("goes on through the pages of a bulk list", async () => {
    const { faulty, tamper, queries } = await setUpThree();
    tamper.reply = (query) => void (query.has("limit") && query.set("limit", "2"));
    const { informer, events } = informerOn(faulty);
    await informer.start();
    expect(events).toEqual(["add a", "add b", "add c"]);
    expect(queries.map(purposeOf)).toEqual(["page", "page", "watch"]);
  });

  test("keeps nothing of the first page if the second has expired", async () => {
    const { direct, faulty, tamper } = await setUpThree();
    tamper.reply = (query) => {
      if (query.has("continue")) return direct.delete("a").then(() => statusReply(410));
      if (query.has("limit")) query.set("limit", "2");
    };
    const { informer, events } = informerOn(faulty);
    await informer.start();
    expect(events.sort()).toEqual(["add b", "add c"]);
  });

  test("shows nobody the first half of a list that is cut off", async () => {
    const { proxy, faulty, queries } = await setUpThree();
    proxy.cutAfter(500_000);
    const { informer } = informerOn(faulty);
    const sizes: number[] = [];
    informer.on("add", () => sizes.push(informer.size));
    await informer.start();
    expect(sizes).toEqual([3, 3, 3]);
    expect(queries.map(purposeOf)).toEqual(["bulk", "stream"]);
  });

  test("reports what it missed after an expiry", async () => {
    const { proxy, direct, faulty, tamper, queries } = await setUpThree();
    const { informer, events } = informerOn(faulty);
    await informer.start();
    proxy.refuse();
    await direct.delete("b");
    tamper.reply = () => ((tamper.reply = undefined), proxy.resume(), errorEvent(410));
    await expect.poll(() => events.slice(3), patiently).toEqual(["missed delete b"]);
    expect(queries.map(purposeOf).filter((purpose) => purpose !== "watch")).toEqual(["bulk", "bulk"]);
  });
});

describe("a bulk list that never ends", () => {
  async function setUpSilent() {
    const item = (name: string) => JSON.stringify({ metadata: { name }, data: { text: "x".repeat(200_000) } });
    const end = { metadata: { resourceVersion: "2", annotations: { "k8s.io/initial-events-end": "true" } } };
    const list = { isOpen: true };
    const server = await serve(({ url }, reply) => {
      reply.writeHead(200, { "content-type": "application/json" });
      if (url!.includes("watch")) return reply.write(`${JSON.stringify({ type: "BOOKMARK", object: end })}\n`);
      reply.on("close", () => (list.isOpen = false)).write(`{"apiVersion":"v1","items":[${[..."abc"].map(item)},`);
    });
    const client = await connect({ server, encoding: "json" });
    onTestFinished(() => client.close());
    const read: string[] = [];
    const transform = ({ metadata }: any) => void read.push(metadata.name);
    return { list, read, ...informerOn(client.resource(ConfigMap), { renewSeconds: 1, transform }) };
  }

  test("is read while it arrives, and is given up for a streaming list", async () => {
    const { informer, read } = await setUpSilent();
    await informer.start();
    expect(read).toContain("a");
    expect(informer.size).toBe(0);
  });

  test("is closed by stop", async () => {
    const { informer, read, list } = await setUpSilent();
    const starting = informer.start().catch((error) => error);
    await expect.poll(() => read, patiently).toContain("a");
    await informer.stop();
    expect((await starting).message).toContain("was stopped");
    await expect.poll(() => list.isOpen, patiently).toBe(false);
  });
});
