import "../support/short-backoff.js";
import fc from "fast-check";
import { ConnectionError, isAlreadyExists, isNotFound, isTransient } from "kubewire/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { byKey, forgetHistory, informerOn, namesOf, purposeOf, setUp } from "./support.js";

const write = fc.record({
  verb: fc.constantFrom("create", "create", "patch", "patch", "delete"),
  name: fc.nat(149).map((number) => `map-${number}`),
  shade: fc.constantFrom("red", "green", "blue"),
});

describe.each([
  ["streaming lists", "streamingEtcd", false],
  ["the fallback to pages", "legacyEtcd", true],
] as const)("with %s", (_, etcd, usesPages) => {
  test.runIf(has(etcd))(
    "the cache and the events end equal to a list, after cuts, stalls, restarts and an expiry",
    { timeout: 240_000 },
    async () => {
      const cluster = await startCluster({ etcd: tools[etcd]() });
      onTestFinished(() => cluster.stop());
      const { proxy, direct, add, faulty, queries } = await setUp(cluster);
      const plan = fc.sample(fc.noBias(write), { seed: 7, numRuns: 20_000 });
      let written = 0;

      /** Makes this many successful writes, four at a time. */
      async function churn(count: number, onWrite = (_written: number) => {}) {
        const goal = written + count;
        const writer = async () => {
          while (written < goal) {
            const { verb, name, shade } = plan.pop()!;
            try {
              if (verb === "create") await add(name, { shade }, "x".repeat(500));
              else if (verb === "delete") await direct.delete(name);
              else
                await direct.patch(name, { merge: { metadata: { labels: { shade } }, data: { text: `${written}` } } });
              onWrite(++written);
            } catch (error) {
              if (!isNotFound(error) && !isAlreadyExists(error) && !isTransient(error)) throw error;
            }
          }
        };
        await Promise.all([writer(), writer(), writer(), writer()]);
      }

      const options = { renewSeconds: 2, pageSize: 20, indexes: { shade: (map: any) => map.metadata.labels?.shade } };
      const all = informerOn(faulty, options);
      const red = informerOn(faulty, { ...options, labelSelector: "shade=red" });
      async function expectCaughtUp() {
        const { items } = await direct.list();
        const reds = (await direct.list({ labelSelector: "shade=red" })).items;
        for (const [{ informer, replayed, faults }, expected] of [[all, items] as const, [red, reds] as const]) {
          await expect.poll(() => byKey(informer.list()), { ...patiently, interval: 200 }).toEqual(byKey(expected));
          expect(Object.fromEntries(replayed)).toEqual(byKey(expected));
          expect(faults).toEqual([]);
          expect(namesOf(informer.byIndex("shade", "red"))).toEqual(namesOf(reds));
          expect(namesOf(informer.list({ labelSelector: "shade=red" }))).toEqual(namesOf(reds));
        }
      }

      for (const name of ["doomed", "reborn"]) await add(name);
      await churn(200);
      await Promise.all([all.informer.start(), red.informer.start(), churn(200)]);
      expect(queries.map(purposeOf).includes("page")).toBe(usesPages);
      await expectCaughtUp();

      await churn(800, (count) => {
        if (count % 200 === 0) proxy.cut();
        else if (count % 200 === 100) proxy.cutAfter(count);
      });
      await expectCaughtUp();

      proxy.stall();
      await churn(300);
      await expectCaughtUp();
      expect(all.errors).toContainEqual(expect.objectContaining({ code: "ETIMEDOUT" }));
      expect(all.events.filter((event) => event.startsWith("missed"))).toEqual([]);

      let restart: Promise<void> | undefined;
      await churn(100, (count) => void (count % 50 === 0 && (restart ??= cluster.restartApiServer())));
      await restart;
      await churn(200);
      await expectCaughtUp();

      proxy.stall();
      for (const name of ["doomed", "reborn"]) await direct.delete(name).then(proxy.refuse);
      await add("reborn");
      await churn(300);
      await forgetHistory(cluster);
      proxy.resume();
      proxy.cutAfter(30_000);
      await churn(300);
      await expectCaughtUp();
      expect(all.events.filter((event) => /doomed|reborn/.test(event)).sort()).toEqual([
        "add doomed",
        "add reborn",
        "add reborn",
        "missed delete doomed",
        "missed delete reborn",
      ]);
      expect(all.errors).toContainEqual(expect.any(ConnectionError));
    },
  );
});
