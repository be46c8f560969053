import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, isForbidden, isNotFound, type Client, type ClientSettings, type Fetch } from "kubewire/client";
import { electLeader, LeadershipLostError, type ElectionOptions } from "kubewire/controller";
import { Lease } from "kubewire/coordination/v1";
import { createWorkQueue } from "kubewire/informer";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { createNamespace, failure } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { startContestant } from "./contestants.js";

/** `expect.poll` needs each test's own `expect` when tests run side by side. */
const until = (condition: () => unknown) => vi.waitUntil(condition, patiently);

const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

describe.runIf(has("cluster"))("electLeader", () => {
  let cluster: SharedCluster;
  let namespace: string;
  let client: Client;
  const cleanUps: (() => unknown)[] = [];
  const connectTo = (settings: ClientSettings & { server?: string; token?: string } = {}) =>
    connect({ server: cluster.url, token: cluster.token, tls: { caFile: cluster.caFile }, namespace, ...settings });
  beforeAll(async () => {
    cluster = await sharedCluster();
    namespace = await createNamespace(cluster);
    client = await connectTo();
  });
  afterAll(async () => {
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  });

  const leases = () => client.resource(Lease);
  const specOf = async (name: string) => (await leases().get(name)).spec!;

  /** Leads until its signal aborts, and then for as long as `afterwards` takes. */
  function candidate(options: ElectionOptions, through = client, afterwards = async () => {}) {
    const stopping = new AbortController();
    const state = { from: 0, to: 0, errors: [] as unknown[], others: [] as string[] };
    const settings = { leaseMs: 4000, renewDeadlineMs: 3000, retryMs: 200, signal: stopping.signal, ...options };
    const onError = (error: unknown) => void state.errors.push(error);
    const onOtherLeader = (identity: string) => void state.others.push(identity);
    const ended = electLeader(through, { ...settings, onError, onOtherLeader }, async (signal) => {
      state.from = Date.now();
      await once(signal, "abort");
      state.to = Date.now();
      await afterwards();
    }).catch((error) => error);
    const stop = () => {
      stopping.abort();
      return ended;
    };
    cleanUps.push(() => stopping.abort());
    return Object.assign(state, { ended, stop, leads: () => until(() => state.from) });
  }

  async function behindProxy() {
    const proxy = await startProxy(cluster.port);
    cleanUps.push(proxy.stop);
    return { proxy, proxied: await connectTo({ server: proxy.url }) };
  }

  describe.concurrent("side by side", () => {
    test("renews until the function has returned, and then hands over without waiting for the Lease", async () => {
      let finish!: () => void;
      const options = { name: "handover", leaseMs: 600_000, renewDeadlineMs: 60_000 };
      const first = candidate(
        { ...options, identity: "a" },
        client,
        () => new Promise((resolve) => (finish = resolve)),
      );
      await first.leads();
      const second = candidate({ ...options, identity: "b" });
      const before = await specOf("handover");
      expect(before).toMatchObject({ holderIdentity: "a", leaseDurationSeconds: 600, leaseTransitions: 0 });
      const stopped = first.stop();
      await until(async () => second.others.length > 0 && (await specOf("handover")).renewTime! > before.renewTime!);
      expect(await specOf("handover")).toMatchObject({ holderIdentity: "a", acquireTime: before.acquireTime });
      finish();
      expect(await stopped).toBeUndefined();
      await second.leads();
      expect(await specOf("handover")).toMatchObject({ holderIdentity: "b", leaseTransitions: 1 });
      expect(first.errors).toEqual([]);
      expect(second.errors).toEqual([]);
      expect(second.others).toEqual(["a"]);
    });

    test("releases the Lease when the function returns or throws", async () => {
      const signals: AbortSignal[] = [];
      await electLeader(client, { name: "once" }, (signal) => signals.push(signal));
      const error = new Error("no");
      expect(await failure(electLeader(client, { name: "once" }, () => Promise.reject(error)))).toBe(error);
      const stopping = new AbortController();
      await electLeader(client, { name: "once", signal: stopping.signal }, (signal) => {
        stopping.abort();
        return sleep(60_000, undefined, { signal });
      });
      expect(signals[0].aborted).toBe(true);
      expect(await specOf("once")).toMatchObject({ holderIdentity: "", leaseTransitions: 2 });
    });

    test("a candidate that stops waiting leaves the Lease alone", async () => {
      await leases().create({ metadata: { name: "held" }, spec: { holderIdentity: "x", leaseDurationSeconds: 600 } });
      const waiting = candidate({ name: "held" });
      await until(() => waiting.others.length);
      expect(await waiting.stop()).toBeUndefined();
      expect(waiting.from).toBe(0);
      expect((await specOf("held")).holderIdentity).toBe("x");
    });

    test.for(["2001", "2101"])(
      "waits the holder's duration by its own clock, though the Lease says %s",
      async (year) => {
        const spec = { holderIdentity: "x", leaseDurationSeconds: 2, renewTime: `${year}-01-01T00:00:00.000000Z` };
        await leases().create({ metadata: { name: `skew-${year}`, labels: { kept: "yes" } }, spec });
        const startedAt = Date.now();
        const next = candidate({ name: `skew-${year}`, leaseMs: 600_000 });
        expect((await next.leads()) - startedAt).toBeGreaterThanOrEqual(1990);
        expect((await leases().get(`skew-${year}`)).metadata.labels).toEqual({ kept: "yes" });
      },
    );

    test("of several with one identity, one leads", async () => {
      const all = [1, 2, 3].map(() => candidate({ name: "twins", identity: "same", leaseMs: 600_000 }));
      await until(() => all.filter(({ from, others }) => from || others.length).length === 3);
      expect(all.filter(({ from }) => from).length).toBe(1);
    });

    test("a deleted Lease lets no waiting candidate in before the leader has stopped", async () => {
      const { proxy, proxied } = await behindProxy();
      const first = candidate({ name: "deleted" }, proxied);
      await first.leads();
      const second = candidate({ name: "deleted" });
      await until(() => second.others.length);
      await leases().delete("deleted");
      await until(() => leases().getIfExists("deleted"));
      expect(first.to).toBe(0);
      expect(second.from).toBe(0);
      proxy.refuse();
      await leases().delete("deleted");
      await second.leads();
      expect(await first.ended).toBeInstanceOf(LeadershipLostError);
      expect(first.to).toBeLessThan(second.from);
    });

    test("outlasts a dead connection, an edit of the Lease and lost replies", async () => {
      const { proxy } = await behindProxy();
      let writes = 0;
      const wrapFetch =
        (next: Fetch): Fetch =>
        async (url, init) => {
          const reply = await next(url, init);
          if (init.method !== "GET" && ++writes <= 2) throw new Error("the reply was lost");
          return reply;
        };
      const leader = candidate(
        { name: "bumpy", leaseMs: 600_000, renewDeadlineMs: 6000 },
        await connectTo({ server: proxy.url, wrapFetch }),
      );
      await leader.leads();
      await leases().patch("bumpy", { merge: { metadata: { labels: { edited: "yes" } } } });
      proxy.stall();
      await sleep(6500);
      expect(leader.to).toBe(0);
      expect(leader.errors.length).toBeGreaterThanOrEqual(3);
      expect(await leader.stop()).toBeUndefined();
    });

    test("stops at once when someone else has the Lease, and does not take it back", async () => {
      const leader = candidate({ name: "stolen", leaseMs: 600_000, renewDeadlineMs: 500_000 });
      await leader.leads();
      await leases().patch("stolen", { merge: { spec: { holderIdentity: "thief" } } });
      expect((await leader.ended).message).toBe(`lost the Lease ${namespace}/stolen: someone else has it`);
      expect((await specOf("stolen")).holderIdentity).toBe("thief");
    });

    test("rejects even if the function ignores the loss", async () => {
      const { proxy, proxied } = await behindProxy();
      const leader = candidate({ name: "deaf" }, proxied, () => new Promise(() => {}));
      await leader.leads();
      proxy.refuse();
      expect(await leader.ended).toMatchObject({ name: "LeadershipLostError", cause: { name: "ConnectionError" } });
    });

    test.runIf(has("goPrograms"))("client-go waits while we renew, and starts only after we are cut off", async () => {
      const { proxy, proxied } = await behindProxy();
      // With so little room, client-go's comparing of whole seconds matters.
      const leader = candidate({ name: "go", renewDeadlineMs: 3950 }, proxied);
      await leader.leads();
      const go = await startContestant(cluster, "go", "go", namespace);
      cleanUps.push(() => go.end("by force"));
      await sleep(5000);
      await sleep(1950 - (Date.now() % 1000));
      proxy.refuse();
      expect(leader.to).toBe(0);
      expect(go.from).toBeUndefined();
      const secondBegan = Date.parse((await specOf("go")).renewTime!.slice(0, 19) + "Z");
      await until(() => go.from);
      // Counting from the renewal itself would end near 4,700. The rest is room for a late timer.
      expect(leader.to - secondBegan).toSatisfy((ms: number) => ms > 0 && ms < 4500);
      expect(leader.to).toBeLessThan(go.from!);
    });

    test("a mistake in the set-up is an error, not an endless wait", async () => {
      const lead = vi.fn();
      expect(await failure(electLeader(await connectTo({ token: "guest-token" }), { name: "a" }, lead))).toSatisfy(
        isForbidden,
      );
      expect(await failure(electLeader(client, { name: "a", namespace: "missing" }, lead))).toSatisfy(isNotFound);
      for (const [options, message] of [
        [{ name: "Not/A/Name" }, "must be a DNS name"],
        [{ identity: "" }, "identity must be"],
        [{ leaseMs: NaN }, "leaseMs must be a whole number"],
        [{ renewDeadlineMs: 15_000 }, "leaseMs must be longer"],
        [{ retryMs: 9000 }, "renewDeadlineMs must be longer"],
      ] as const) {
        expect((await failure(electLeader(client, { name: "a", ...options }, lead))).message).toContain(message);
      }
      expect(lead).not.toHaveBeenCalled();
    });
  });

  test("a queue with the signal starts nothing after a blocked event loop", async () => {
    const started: string[] = [];
    const ended = electLeader(client, { name: "queue", leaseMs: 3000, renewDeadlineMs: 1500 }, async (signal) => {
      const queue = createWorkQueue((key) => started.push(key), { signal });
      block(1500);
      queue.add("a");
      await once(signal, "abort");
    });
    expect((await failure(ended)).name).toBe("LeadershipLostError");
    expect(started).toEqual([]);
  });

  test("after a blocked event loop, the signal shows the loss before any timer has run", async () => {
    const seen: unknown[] = [];
    const options = { name: "blocked", leaseMs: 3000, renewDeadlineMs: 1500 };
    const ended = electLeader(client, options, async (signal) => {
      block(1500);
      const write = failure(leases().create({ metadata: { name: "too-late" } }, { signal }));
      seen.push(signal.aborted, await write);
    });
    const error = await failure(ended);
    expect(error).toBeInstanceOf(LeadershipLostError);
    expect(seen[0]).toBe(true);
    expect(seen[1]).toBe(error);
    expect(await leases().getIfExists("too-late")).toBeUndefined();
  });
});
