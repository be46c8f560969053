import "../support/short-backoff.js";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { clone } from "kubewire";
import { connect, isForbidden, isNotFound } from "kubewire/client";
import { ConfigMap, Namespace } from "kubewire/core/v1";
import { addFinalizer, createInformer, matchesLabels, removeFinalizer, withOwner } from "kubewire/informer";
import { Role, RoleBinding } from "kubewire/rbac/v1";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { unparsedFields } from "kubewire/runtime";
import { failure, freshClient } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { runSource } from "../support/run.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import * as support from "./support.js";
import { errorEvent, informerOn, namesOf, purposeOf, record, statusReply, watchOf } from "./support.js";

describe.runIf(has("streamingEtcd"))("on the API server", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));
  const setUp = () => support.setUp(cluster);

  describe("handlers", () => {
    test.each([true, false])("see each change in order (streaming: %s)", async (streaming) => {
      const { direct, add, faulty, queries } = await setUp();
      const [a] = [await add("a"), await add("b")];
      const { informer, events, faults } = informerOn(faulty, { streaming, pageSize: 1 });
      const changes: unknown[] = [];
      informer.on("change", (map, previous) => changes.push([map.data.text, previous?.data.text, informer.size]));
      await informer.start();
      expect(events.toSorted()).toEqual(["add a", "add b"]);
      expect(informer.get("a")).toEqual(a);
      await direct.patch("a", { merge: { data: { text: "new" } } });
      await direct.delete("a");
      await expect.poll(() => events.slice(2), patiently).toEqual(["update a", "delete a"]);
      expect(changes).toEqual([
        ["", undefined, 2],
        ["", undefined, 2],
        ["new", "", 2],
        ["new", undefined, 1],
      ]);
      expect(faults).toEqual([]);
      expect(queries.map(purposeOf)).toEqual(streaming ? ["stream"] : ["page", "page", "watch"]);
    });

    test("added late, even by another handler, see each object once; removed, they see no more", async () => {
      const { direct, add } = await setUp();
      for (const name of "abc") await add(name);
      const { informer } = informerOn(direct);
      const inner: ReturnType<typeof record>[] = [];
      const remove = informer.on("add", () => {
        remove();
        inner.push(record(informer));
      });
      await informer.start();
      const late = record(informer);
      await add("d");
      await expect.poll(() => late.events.toSorted(), patiently).toEqual(["add a", "add b", "add c", "add d"]);
      expect(inner.map(({ events }) => events.toSorted())).toEqual([late.events.toSorted()]);
    });

    test("that throw, reject or change a cached object are reported and harm nothing", async () => {
      const { direct, add } = await setUp();
      const stored = await add("a", { app: "cart" });
      const reported: string[] = [];
      const onError = (error: any, map: any) => reported.push(`${map.metadata.name} ${error.name}`);
      const { informer } = informerOn(direct, { onError });
      informer.on("add", () => JSON.parse("{"));
      informer.on("add", () => Promise.reject(new RangeError()));
      informer.on("add", (map) => map.metadata.managedFields.pop());
      informer.on("add", (map) => (map.metadata.labels.app = "changed"));
      const last = record(informer);
      await informer.start();
      await add("b", { app: "cart" });
      await expect.poll(() => reported.length, patiently).toBe(8);
      expect(reported.toSorted().slice(0, 4)).toEqual(["a RangeError", "a SyntaxError", "a TypeError", "a TypeError"]);
      expect(last.events).toEqual(["add a", "add b"]);

      const cached = informer.get("a");
      expect(unparsedFields(cached.metadata.managedFields[0])).toContain("f:data");
      expect(() => delete cached.metadata.managedFields[0].fieldsV1["f:data"]["f:text"]).toThrow(TypeError);
      expect(cached).toEqual(stored);
      const copy = clone(cached);
      copy.metadata.labels.app = "changed";
      expect((await direct.replace(copy)).metadata.labels).toEqual({ app: "changed" });
    });

    test("get every object again on a resync, without a request", async () => {
      const { add, faulty, queries } = await setUp();
      await add("a");
      const { informer, events } = informerOn(faulty, { resyncMs: 10 });
      await informer.start();
      await expect.poll(() => events.slice(0, 3), patiently).toEqual(["add a", "resync a", "resync a"]);
      expect(queries).toHaveLength(1);
    });
  });

  describe("lookups", () => {
    test("by name, key, namespace and index follow changes", async () => {
      const [one, two] = [await setUp(), await setUp()];
      const labels = { suite: one.namespace };
      await Promise.all([one.add("a", labels, "x y y"), one.add("b", labels, "y"), two.add("a", labels, "z")]);
      let calls = 0;
      const { informer } = informerOn(one.client.resource(ConfigMap, { allNamespaces: true }), {
        labelSelector: labels,
        indexes: { word: (map) => map.data.text.split(" "), impure: () => `${calls++}` },
      });
      await informer.start();
      expect(informer.get("a", two.namespace).data.text).toBe("z");
      expect(informer.getByKey(`${one.namespace}/a`).data.text).toBe("x y y");
      expect(informer.get("b", two.namespace)).toBeUndefined();
      expect(namesOf(informer.list({ namespace: one.namespace }))).toEqual(["a", "b"]);
      expect(namesOf(informer.list({ namespace: two.namespace, labelSelector: labels }))).toEqual(["a"]);
      expect(namesOf(informer.byIndex("word", "y"))).toEqual(["a", "b"]);

      await one.direct.patch("b", { merge: { data: { text: "x" } } });
      await one.direct.delete("a");
      await expect.poll(() => informer.size, patiently).toBe(2);
      expect(informer.byIndex("word", "y")).toEqual([]);
      expect(informer.byIndex("word", "x")).toEqual([informer.get("b", one.namespace)]);
      expect(namesOf(informer.list({ namespace: one.namespace }))).toEqual(["b"]);
      expect(["0", "1", "2", "3"].flatMap((value) => informer.byIndex("impure", value))).toHaveLength(2);
      expect(() => informer.get("a")).toThrow("a lookup must name one");
      expect(() => informer.list({ namespace: "" })).toThrow('does not watch the namespace ""');
      expect(() => informer.byIndex("other", "")).toThrow('no index named "other"');
    });

    test("throw where an empty answer would mislead", async () => {
      const { direct, client, namespace } = await setUp();
      const { informer } = informerOn(direct);
      expect(() => informer.list()).toThrow("has not synced");
      await informer.start();
      expect(() => informer.get("a", "other")).toThrow('does not watch the namespace "other"');
      const namespaces = informerOn(client.resource(Namespace).metadataOnly()).informer;
      await namespaces.start();
      expect(namespaces.getByKey(namespace)).toMatchObject({ kind: "PartialObjectMetadata" });
      expect(() => namespaces.list({ namespace })).toThrow("does not watch");
    });

    test("by label selector agree with the server, also on what is invalid", async () => {
      const { direct, add } = await setUp();
      const labelSets = [{}, { a: "" }, { a: "x" }, { a: "y", n: "5" }, { n: "10", "x.io/in": "in" }, { n: "x" }];
      for (const [index, labels] of labelSets.entries()) await add(`m${index}`, labels as any);
      const { informer } = informerOn(direct);
      await informer.start();
      const texts =
        "|a|!a|! a|a=|a=x|a==x| a = x |a!=x|a!=|a in (x,y)|a in(x, x)|a in ()|a in (x,)|a notin (x,y),n|a,!n|a=x,a=y|" +
        "n>5|n<10|n > 4,n<11|n>007|x.io/in in (in)|constructor|!toString|a=,n|" +
        "a,|,a|a=x y|a in x|a in (x|a=(x)|!a=x|n>x|n>|n>-1|n>=1|a===x|=x|a/b/c|a=-x|a b|n>9223372036854775808";
      const structured = [
        { a: "x" },
        { matchLabels: { n: "5" }, matchExpressions: [{ key: "a", operator: "NotIn", values: ["x"] }] },
        { matchExpressions: [{ key: "a", operator: "DoesNotExist" }] },
      ];
      for (const labelSelector of [...texts.split("|"), ...structured] as any[]) {
        const listed = await direct.list({ labelSelector }).catch(() => undefined);
        const label = JSON.stringify(labelSelector);
        if (listed) {
          expect(namesOf(informer.list({ labelSelector })), label).toEqual(namesOf(listed.items));
          const matching = informer.list().filter((map) => matchesLabels(map, labelSelector));
          expect(namesOf(matching), label).toEqual(namesOf(listed.items));
        } else expect(() => informer.list({ labelSelector }), label).toThrow("not a valid requirement");
      }
    });

    test("give what the transform left, on every path into the cache", async () => {
      const { direct, add } = await setUp();
      await add("a", {}, "secret");
      const edited = informerOn(direct, { transform: (map) => void delete map.data });
      const rebuilt = informerOn(direct, { streaming: false, transform: ({ data: _data, ...rest }) => rest });
      const seen: any[] = [];
      for (const { informer } of [edited, rebuilt]) {
        informer.on("change", (map) => seen.push(map));
        await informer.start();
      }
      await add("b", {}, "secret");
      await direct.delete("b");
      await expect.poll(() => seen.length, patiently).toBe(6);
      expect(JSON.stringify([seen, edited.informer.list(), rebuilt.informer.list()])).not.toContain("secret");
    });

    test.each([
      [{ transform: () => JSON.parse("{") }, "JSON"],
      [{ transform: (map: any) => void delete map.metadata.uid }, "the transform must keep"],
      [{ transform: async (map: any) => map }, "the transform must keep"],
      [{ indexes: { size: (): any => 1 } }, "the index size must give strings"],
      [{ labelSelector: "a b" }, "400"],
      [{ streaming: false, pageSize: 0 }, "pageSize"],
    ])("a bad option fails the start: %#", async (options, message) => {
      const { direct, add } = await setUp();
      await add("a");
      await expect(informerOn(direct, options).informer.start()).rejects.toThrow(message);
    });
  });

  describe("losing track", () => {
    const tooLarge = { details: { causes: [{ reason: "ResourceVersionTooLarge" }] } };
    test.each<[string, () => Response]>([
      ["410 as an event", () => errorEvent(410)],
      ["410 as a status", () => statusReply(410)],
      [
        "a watch that is closed at once, again and again",
        () => new Response("", { headers: { "content-type": "application/json" } }),
      ],
      ["a watch that keeps failing", () => errorEvent(500)],
      ["a version that the server has not reached", () => errorEvent(504, tooLarge)],
    ])("%s leads to a relist that reports what was missed", async (cause, reply) => {
      const { proxy, direct, add, faulty, tamper } = await setUp();
      for (const name of ["changed", "doomed", "reborn", "same"]) await add(name);
      const { informer, events, faults, errors } = informerOn(faulty);
      await informer.start();
      const same = informer.get("same");
      tamper.reply = (query) => (purposeOf(query) === "watch" ? reply() : undefined);
      proxy.refuse();
      await Promise.all([direct.delete("doomed"), direct.delete("reborn").then(() => add("reborn")), add("new")]);
      await direct.patch("changed", { merge: { data: { text: "new" } } });
      proxy.resume();
      await expect
        .poll(() => events.slice(4).sort(), patiently)
        .toEqual(["add new", "add reborn", "missed delete doomed", "missed delete reborn", "update changed"]);
      expect(faults).toEqual([]);
      expect(informer.get("same")).toBe(same);
      // A reply that the informer failed to read would lead to a relist too, as an empty connection.
      const sawEmptyConnection = errors.some(({ message }) => message.includes("closed the connection at once"));
      expect(sawEmptyConnection).toBe(cause.includes("closed at once"));
    });

    test("410 on a continue token starts the list over, without what was deleted meanwhile", async () => {
      const { direct, add, faulty, tamper, queries } = await setUp();
      for (const name of "abc") await add(name);
      tamper.reply = (query) => (query.has("continue") ? direct.delete("a").then(() => statusReply(410)) : undefined);
      const { informer, events } = informerOn(faulty, { streaming: false, pageSize: 1 });
      await informer.start();
      expect(events).toEqual(["add b", "add c"]);
      expect(queries.map(purposeOf)).toEqual(["page", "page", "list", "watch"]);
    });

    test("a streaming list that is cut off shows nobody its first half", async () => {
      const { proxy, add, faulty, queries } = await setUp();
      for (const name of "abc") await add(name, {}, "x".repeat(200_000));
      proxy.cutAfter(300_000);
      const { informer, events } = informerOn(faulty);
      const sizes: number[] = [];
      informer.on("add", () => sizes.push(informer.list().length));
      await informer.start();
      expect(events).toEqual(["add a", "add b", "add c"]);
      expect(sizes).toEqual([3, 3, 3]);
      expect(queries.map(purposeOf)).toEqual(["stream", "page", "watch"]);
    });

    test("a server that refuses or ignores the request to stream is listed", async () => {
      const { add, faulty, tamper, queries } = await setUp();
      await add("a");
      const bookmark = { type: "BOOKMARK", object: { metadata: { resourceVersion: "1" } } };
      for (const reply of [statusReply(422), watchOf(bookmark)]) {
        tamper.reply = (query) => (purposeOf(query) === "stream" ? reply : undefined);
        const { informer, events, errors } = informerOn(faulty);
        await informer.start();
        expect(events).toEqual(["add a"]);
        expect(errors).toEqual([]);
        expect(queries.splice(0).map(purposeOf)).toEqual(["stream", "page", "watch"]);
      }
    });

    test("429 is waited out, before and after the sync, with no relist and no event lost", async () => {
      const { proxy, direct, add, faulty, tamper, queries } = await setUp();
      tamper.reply = () => (queries.length % 2 ? statusReply(429, { "retry-after": "1" }) : undefined);
      const { informer, events } = informerOn(faulty);
      await informer.start();
      proxy.cut();
      await add("a");
      await direct.delete("a");
      await expect.poll(() => events, patiently).toEqual(["add a", "delete a"]);
      expect(queries.map(purposeOf)).toEqual(["stream", "stream", "watch", "watch"]);
    });

    test("a quiet watch advances by bookmarks, and is never taken for a failure", async () => {
      const [{ faulty, queries }, elsewhere] = [await setUp(), await setUp()];
      const { informer, events, errors } = informerOn(faulty, { streaming: false, renewSeconds: 3 });
      await informer.start();
      const versions = async () => {
        await elsewhere.direct.create({ metadata: { generateName: "noise-" } });
        return new Set(queries.slice(1).map((query) => query.get("resourceVersion"))).size;
      };
      await expect.poll(versions, { ...patiently, interval: 200 }).toBeGreaterThan(1);
      expect(events).toEqual([]);
      expect(errors).toEqual([]);
      expect(queries.filter((query) => purposeOf(query) !== "watch")).toHaveLength(1);
    });
  });

  describe("ending", () => {
    async function guestWith(verbs: string[]) {
      const { client, namespace } = await freshClient(cluster);
      const metadata = { name: "guest" };
      await client.resource(Role).create({ metadata, rules: [{ apiGroups: [""], resources: ["configmaps"], verbs }] });
      await client.resource(RoleBinding).create({
        metadata,
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "guest" },
        subjects: [{ kind: "User", name: "guest" }],
      });
      const guest = await connect({ server: cluster.url, token: "guest-token", tls: { caFile: cluster.caFile } });
      onTestFinished(() => guest.close());
      const maps = guest.resource(ConfigMap, { namespace });
      await expect.poll(() => maps.list(), patiently).toBeDefined();
      return { maps, revoke: () => client.resource(RoleBinding).delete("guest") };
    }

    test("403 on the list or on the watch rejects start", async () => {
      const { maps } = await guestWith(["list"]);
      for (const source of [maps, maps.inNamespace("default")]) {
        const { informer } = informerOn(source);
        expect(isForbidden(await failure(informer.start()))).toBe(true);
        expect(informer.hasSynced).toBe(false);
      }
    });

    test("a lasting 403 after the sync rejects done, and lookups then throw", async () => {
      const { maps, revoke } = await guestWith(["list", "watch"]);
      const { informer, errors } = informerOn(maps, { streaming: false, renewSeconds: 1, graceMs: 100 });
      await informer.start();
      await revoke();
      expect(isForbidden(await failure(informer.done))).toBe(true);
      expect(isForbidden(errors[0])).toBe(true);
      expect(() => informer.get("a")).toThrow("has failed");
    });

    test("passing 403s after the sync, as from a server that is starting, do not add up", async () => {
      const { proxy, add, faulty, tamper, queries } = await setUp();
      const { informer, events } = informerOn(faulty, { graceMs: 1 });
      await informer.start();
      for (const name of "ab") {
        const refused = queries.length + 1;
        tamper.reply = () => (queries.length === refused ? statusReply(403) : undefined);
        proxy.cut();
        await add(name);
        await expect.poll(() => events, patiently).toContain(`add ${name}`);
        await add(`${name}2`);
        await expect.poll(() => events, patiently).toContain(`add ${name}2`);
      }
    });

    test("stop and abort free the connection and silence the handlers, even halfway through a batch", async () => {
      const { proxy, add, faulty, faultyClient } = await setUp();
      for (const name of "abc") await add(name);
      const controller = new AbortController();
      const [stopped, aborted, closed] = [{}, { signal: controller.signal }, {}].map((more) =>
        informerOn(faulty, more),
      );
      stopped.informer.on("add", () => stopped.informer.stop());
      await expect(stopped.informer.start()).rejects.toThrow("was stopped");
      await Promise.all([aborted.informer.start(), closed.informer.start()]);
      controller.abort();
      await Promise.all([stopped.informer.done, aborted.informer.done]);
      expect(stopped.events).toHaveLength(1);
      expect(aborted.informer.list()).toHaveLength(3);
      await expect.poll(proxy.openConnections, patiently).toBe(1);
      const error = failure(closed.informer.done);
      await faultyClient.close();
      expect((await error).message).toBe("the client is closed");
      expect(() => createInformer(ConfigMap as any)).toThrow("expected a handle");
    });

    test("a program exits after stop, and dies of a permanent error that nobody handles", async () => {
      const { proxy, namespace } = await setUp();
      proxy.refuse();
      const file = join(cluster.folder, "program.mts");
      await writeFile(
        file,
        `import { connect } from ${JSON.stringify(resolve("src/client/index.ts"))};
        import { createInformer, createWorkQueue } from ${JSON.stringify(resolve("src/informer/index.ts"))};
        import { ConfigMap } from ${JSON.stringify(resolve("out/core/v1.ts"))};
        const maps = (await connect({ kubeconfig: ${JSON.stringify(cluster.kubeconfig)} })).resource(ConfigMap, { namespace: "${namespace}" });
        const isFailing = process.argv[2] === "fail";
        const informer = createInformer(maps, { resyncMs: 1e9, transform() { if (isFailing) throw new Error("permanent"); } });
        await informer.start();
        if (isFailing) await maps.create({ metadata: { name: "a" } });
        else {
          const queue = createWorkQueue(() => {});
          queue.addAfter("a", 1e9);
          const unreachable = (await connect({ server: "${proxy.url}", retries: 0 })).resource(ConfigMap);
          const waiting = createInformer(unreachable, { onError: () => setTimeout(waiting.stop) });
          await Promise.all([waiting.start().catch(() => {}), informer.stop(), queue.stop()]);
          console.log(process.getActiveResourcesInfo().filter((name) => name === "Timeout").length);
        }`,
      );
      expect(await runSource(file, [])).toMatchObject({ code: 0, stdout: "0\n", stderr: "" });
      expect(await runSource(file, ["fail"])).toMatchObject({ code: 1, stderr: expect.stringContaining("permanent") });
    });
  });

  describe("finalizers", () => {
    test("writers that hold one stale copy lose none of each other's", async () => {
      const { client, direct, add } = await setUp();
      const everywhere = client.resource(ConfigMap, { allNamespaces: true });
      const stale = await add("a");
      const names = [..."abcdef"].map((letter) => `example.com/${letter}`);
      const added = await Promise.all([...names, ...names].map((name) => addFinalizer(everywhere, stale, name)));
      expect(new Set(added)).toEqual(new Set([true]));
      expect((await direct.get("a")).metadata.finalizers!.toSorted()).toEqual(names);

      await direct.delete("a");
      expect(await addFinalizer(direct, stale, "example.com/late")).toBe(false);
      await Promise.all(names.slice(1).map((name) => removeFinalizer(direct, stale, name)));
      expect((await direct.get("a")).metadata.finalizers).toEqual([names[0]]);
      await removeFinalizer(direct, stale, names[0]);
      expect(isNotFound(await failure(direct.get("a")))).toBe(true);
      await removeFinalizer(direct, stale, names[0]);
      expect(await addFinalizer(direct, stale, names[0])).toBe(false);
    });

    test("a new object of the same name is left alone, and a needless write is not made", async () => {
      const { client, requests } = await freshClient(cluster);
      const maps = client.resource(ConfigMap);
      const old = await maps.create({ metadata: { name: "a" } });
      await maps.delete("a");
      const current = await maps.create({ metadata: { name: "a", finalizers: ["example.com/a"] } });
      requests.length = 0;
      await removeFinalizer(maps, old, "example.com/a");
      expect(await addFinalizer(maps, old, "example.com/b")).toBe(false);
      await removeFinalizer(maps, current, "example.com/b");
      expect(await addFinalizer(maps, current, "example.com/a")).toBe(true);
      expect(requests.map(({ method }) => method)).toEqual(["GET", "GET", "GET"]);
    });
  });

  test("the server takes an owner reference, but metadata alone cannot be an owner", async () => {
    const { direct, add } = await setUp();
    const owner = await add("owner");
    const child = await direct.create(withOwner({ metadata: { name: "child" } }, owner));
    expect(child.metadata.ownerReferences).toMatchObject([{ kind: "ConfigMap", uid: owner.metadata.uid }]);
    const partial = await direct.metadataOnly().get("owner");
    expect(() => withOwner({}, partial)).toThrow("its own apiVersion and kind");
  });
});
